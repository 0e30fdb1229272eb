#include "ducts/facing.h"

#include "ducts/tuning.h"
#include "shapes/regions.h"

#include <stdlib.h>

/* The voxels of one piece within a ball. Places are in mm from the ball's centre. */
typedef struct {
    double count, sums[3], products[3][3];
    float nearest; /* mm from the centre */
    int nearest_node;
} stump;

/* The first node that is not before a row. Nodes are in the order of their slices and rows. */
static int first_node_from(const sf_voxel_graph *graph, int slice, int row) {
    int low = 0;
    for (int high = graph->count; low < high;) {
        const int middle = low + (high - low) / 2, *at = graph->nodes[middle].at;
        if (at[2] < slice || (at[2] == slice && at[1] < row))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_voxel(stump *own, int node, const float place[3], const float centre[3]) {
    const float distance = sf_distance(place, centre);
    if (!own->count++ || distance < own->nearest) {
        own->nearest = distance;
        own->nearest_node = node;
    }
    for (int i = 0; i < 3; i++) {
        own->sums[i] += place[i] - centre[i];
        for (int j = 0; j < 3; j++)
            own->products[i][j] += (place[i] - centre[i]) * (place[j] - centre[j]);
    }
}

static stump stump_near(const sf_centreline *line, int piece, const float centre[3], float radius) {
    const sf_voxel_graph *graph = &line->graph;
    const float *mm = graph->solid->spacing;
    const int top = (int)((centre[1] - radius) / mm[1]),
              bottom = (int)((centre[1] + radius) / mm[1]);
    stump found = {.nearest = radius, .nearest_node = SF_NO_NODE};
    for (int k = (int)((centre[2] - radius) / mm[2]); (float)k * mm[2] <= centre[2] + radius; k++) {
        const int end = first_node_from(graph, k, bottom + 1);
        for (int node = first_node_from(graph, k, top); node < end; node++) {
            float place[3];
            sf_node_place(graph, node, place);
            if (fabsf(place[0] - centre[0]) <= radius && sf_distance(place, centre) <= radius &&
                sf_sets_root(line->pieces, node) == piece)
                add_voxel(&found, node, place, centre);
        }
    }
    return found;
}

static double covariance(const stump *own, int i, int j) {
    return (own->products[i][j] - own->sums[i] * own->sums[j] / own->count) / own->count;
}

/* Between an axis of unit length and the way in which a stump is longest, by power iteration. */
static double cosine_to_length(const stump *own, const float axis[3]) {
    double way[3] = {axis[0], axis[1], axis[2]};
    for (int round = 0; round < 4; round++) {
        double next[3] = {0};
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 3; j++)
                next[i] += covariance(own, i, j) * way[j];
        for (int i = 0; i < 3; i++)
            way[i] = next[i] / hypot(next[0], hypot(next[1], next[2]));
    }
    return way[0] * axis[0] + way[1] * axis[1] + way[2] * axis[2];
}

/* Whether it is a wide tube that runs along an axis of unit length. */
static bool is_tube_along(const sf_solid *labels, const stump *own, const float axis[3]) {
    double along = 0, total = 0; /* variances */
    for (int i = 0; i < 3; i++) {
        total += covariance(own, i, i);
        for (int j = 0; j < 3; j++)
            along += axis[i] * axis[j] * covariance(own, i, j);
    }
    const double length = sqrt(12 * along); /* of a rod with that variance */
    const double cross_section = own->count * sf_solid_voxel_mm3(labels) / length;
    return along > SF_LEAST_ELONGATION * (total - along) &&
           cross_section > M_PI * SF_BLUNT_DEPTH * SF_BLUNT_DEPTH &&
           cosine_to_length(own, axis) > SF_FACING_COSINE;
}

/* Moves `ends` from the pieces' nearest points to the middles of their stumps. A stump is `length`
 * mm of its piece. False unless one of them points at the other. */
static bool find_stumps(const sf_centreline *line, float length, sf_gap_ends *ends) {
    const int pieces[2] = {sf_sets_root(line->pieces, ends->nodes[0]),
                           sf_sets_root(line->pieces, ends->nodes[1])};
    float middles[2][3], centre[3], axis[3], gap = 0;
    stump stumps[2];
    for (int side = 0; side < 2; side++)
        sf_node_place(&line->graph, ends->nodes[side], middles[side]);
    for (int round = 0; round < 3; round++) {
        const float reach = sf_distance(middles[0], middles[1]) / 2 + length;
        for (int i = 0; i < 3; i++)
            centre[i] = (middles[0][i] + middles[1][i]) / 2;
        gap = 0;
        for (int side = 0; side < 2; side++) {
            const float nearest = stump_near(line, pieces[side], centre, reach).nearest;
            stumps[side] = stump_near(line, pieces[side], centre, nearest + length);
            if (!stumps[side].count)
                return false;
            gap += nearest;
            for (int i = 0; i < 3; i++)
                middles[side][i] = centre[i] + (float)(stumps[side].sums[i] / stumps[side].count);
        }
    }
    const float apart = sf_maxf(sf_distance(middles[0], middles[1]), 1e-3f);
    for (int i = 0; i < 3; i++)
        axis[i] = (middles[1][i] - middles[0][i]) / apart;
    const sf_solid *labels = line->graph.solid;
    if (gap > SF_LONGEST_GAP ||
        fmin(stumps[0].count, stumps[1].count) <
            SF_LEAST_STUMP_SHARE * fmax(stumps[0].count, stumps[1].count) ||
        !(is_tube_along(labels, &stumps[0], axis) || is_tube_along(labels, &stumps[1], axis)))
        return false;
    for (int side = 0; side < 2; side++) {
        const int middle = stump_near(line, pieces[side], middles[side], length).nearest_node;
        ends->nodes[side] = middle == SF_NO_NODE ? ends->nodes[side] : middle;
    }
    return true;
}

/* Where two pieces come nearest to each other. */
typedef struct {
    float gap; /* mm between their walls */
    sf_gap_ends ends;
    int partner; /* the larger piece */
} approach;

/* A piece tries this many neighbours, since the nearest may merely run beside it. */
enum { PARTNERS = 3 };

static int nearest_first(const void *first, const void *second) {
    const approach *x = first, *y = second;
    const int order = sf_compare_floats(&x->gap, &y->gap);
    const int by_node = x->ends.nodes[0] - y->ends.nodes[0];
    return order ? order : by_node ? by_node : x->partner - y->partner;
}

/* Keeps one approach to each of a piece's nearest partners. */
static void consider(approach kept[PARTNERS], approach next) {
    approach *rival = kept;
    for (approach *other = kept; other < kept + PARTNERS; other++)
        if (rival->partner != next.partner &&
            (other->partner == next.partner || other->gap > rival->gap))
            rival = other;
    if (next.gap < rival->gap)
        *rival = next;
}

/* From each piece to those that are larger. One whose gap is SF_LONGEST_GAP is unused. */
static approach *find_approaches(sf_arena *arena, const sf_centreline *line, size_t *count) {
    int *sizes = SF_ZEROED(arena, int, (size_t)line->graph.count);
    int *places = SF_NEW(arena, int, (size_t)line->graph.count); /* of a piece's approaches */
    int *pieces = SF_NEW(arena, int, (size_t)line->count), largest = 0, total = 0;
    for (int node = 0; node < line->graph.count; node++) {
        const int piece = sf_sets_root(line->pieces, node);
        if (!sizes[piece]++)
            places[piece] = PARTNERS * total++;
        largest = sizes[piece] > sizes[largest] ? piece : largest;
    }
    *count = PARTNERS * (size_t)total;
    approach *found = SF_NEW(arena, approach, *count);
    for (size_t i = 0; i < *count; i++)
        found[i] = (approach){SF_LONGEST_GAP, .partner = SF_NO_NODE};
    for (int i = 0; i < line->count; i++)
        pieces[i] = sf_sets_root(line->pieces, line->points[i].node);
    for (int i = 0; i < line->count; i++) {
        const sf_point *own = &line->points[i];
        if (own->depth < SF_THIN_DEPTH || pieces[i] == largest)
            continue;
        for (int j = 0; j < line->count; j++) {
            const sf_point *other = &line->points[j];
            /* A stump that the centreline leaves out is up to about twice the depth long. */
            const float gap = sf_distance(own->at, other->at) - 2 * (own->depth + other->depth);
            if (gap < SF_LONGEST_GAP && pieces[i] != pieces[j] &&
                sizes[pieces[j]] >= sizes[pieces[i]] && other->depth >= SF_THIN_DEPTH)
                consider(found + places[pieces[i]],
                         (approach){gap, {{own->node, other->node}}, pieces[j]});
        }
    }
    return found;
}

void sf_facing_pieces_join(sf_arena *arena, const sf_centreline *line, sf_gap_ends *gaps,
                           int *count) {
    size_t found;
    approach *approaches = find_approaches(arena, line, &found);
    qsort(approaches, found, sizeof *approaches, nearest_first);
    for (size_t i = 0; i < found && approaches[i].gap < SF_LONGEST_GAP; i++) {
        sf_gap_ends *ends = &approaches[i].ends;
        if (sf_sets_root(line->pieces, ends->nodes[0]) ==
                sf_sets_root(line->pieces, ends->nodes[1]) ||
            !(find_stumps(line, SF_SHORT_STUMP, ends) || find_stumps(line, SF_LONG_STUMP, ends)))
            continue;
        sf_sets_join(line->pieces, ends->nodes[0], ends->nodes[1]);
        gaps[(*count)++] = *ends;
    }
}

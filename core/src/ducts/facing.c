#include "ducts/facing.h"

#include "ducts/tuning.h"
#include "shapes/regions.h"

#include <stdlib.h>

/* The voxels of one piece within a ball. Places are in mm from the ball's centre. */
typedef struct {
    double count, sums[3], products[3][3];
    float nearest; /* mm */
} stump;

/* Nodes are in the order of their slices. */
static int first_node_from(const sf_voxel_graph *graph, float height) {
    int low = 0;
    for (int high = graph->count; low < high;) {
        const int middle = low + (high - low) / 2;
        if ((float)graph->nodes[middle].at[2] * graph->solid->spacing[2] < height)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static stump stump_near(const sf_centreline *line, int piece, const float centre[3], float radius) {
    const sf_voxel_graph *graph = &line->graph;
    stump found = {.nearest = radius};
    const int end = first_node_from(graph, centre[2] + radius);
    for (int node = first_node_from(graph, centre[2] - radius); node < end; node++) {
        float place[3];
        sf_node_place(graph, node, place);
        const float distance = sf_distance(place, centre);
        if (distance > radius || sf_sets_root(line->pieces, node) != piece)
            continue;
        found.count++;
        found.nearest = sf_minf(found.nearest, distance);
        for (int i = 0; i < 3; i++) {
            found.sums[i] += place[i] - centre[i];
            for (int j = 0; j < 3; j++)
                found.products[i][j] += (place[i] - centre[i]) * (place[j] - centre[j]);
        }
    }
    return found;
}

static double covariance(const stump *own, int i, int j) {
    return (own->products[i][j] - own->sums[i] * own->sums[j] / own->count) / own->count;
}

/* Whether it is a wide tube that runs along an axis of unit length. */
static bool is_tube_along(const sf_solid *labels, const stump *own, const float axis[3]) {
    double along = 0, total = 0;
    for (int i = 0; i < 3; i++) {
        total += covariance(own, i, i);
        for (int j = 0; j < 3; j++)
            along += axis[i] * axis[j] * covariance(own, i, j);
    }
    const double mm2 = own->count * sf_solid_voxel_mm3(labels) / sqrt(12 * along);
    return along > SF_LEAST_ELONGATION * (total - along) &&
           mm2 > M_PI * SF_BLUNT_DEPTH * SF_BLUNT_DEPTH;
}

static int node_nearest(const sf_centreline *line, int piece, const float place[3], int node) {
    const sf_voxel_graph *graph = &line->graph;
    float at[3];
    sf_node_place(graph, node, at);
    float nearest = sf_distance(at, place);
    const int end = first_node_from(graph, place[2] + nearest);
    for (int other = first_node_from(graph, place[2] - nearest); other < end; other++) {
        sf_node_place(graph, other, at);
        if (sf_distance(at, place) < nearest && sf_sets_root(line->pieces, other) == piece) {
            nearest = sf_distance(at, place);
            node = other;
        }
    }
    return node;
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
    for (int side = 0; side < 2; side++)
        ends->nodes[side] = node_nearest(line, pieces[side], middles[side], ends->nodes[side]);
    return true;
}

/* Where two pieces come nearest to each other. */
typedef struct {
    float gap; /* mm between their walls */
    sf_gap_ends ends;
} approach;

static int nearest_first(const void *first, const void *second) {
    const approach *x = first, *y = second;
    const int order = sf_compare_floats(&x->gap, &y->gap);
    return order ? order : x->ends.nodes[0] - y->ends.nodes[0];
}

/* For each piece, to the nearest of those that are larger. Gives their number. */
static size_t find_approaches(sf_arena *arena, const sf_centreline *line, approach *found) {
    int *sizes = SF_ZEROED(arena, int, (size_t)line->graph.count);
    int *places = SF_ZEROED(arena, int, (size_t)line->graph.count); /* in `found`, from 1 */
    int *pieces = SF_NEW(arena, int, (size_t)line->count), largest = 0;
    for (int node = 0; node < line->graph.count; node++)
        largest = sf_max(largest, ++sizes[sf_sets_root(line->pieces, node)]);
    for (int i = 0; i < line->count; i++)
        pieces[i] = sf_sets_root(line->pieces, line->points[i].node);
    int count = 0;
    for (int i = 0; i < line->count; i++) {
        const sf_point *own = &line->points[i];
        if (own->depth < SF_THIN_DEPTH || sizes[pieces[i]] == largest)
            continue;
        for (int j = 0; j < line->count; j++) {
            const sf_point *other = &line->points[j];
            if (pieces[i] == pieces[j] || sizes[pieces[j]] < sizes[pieces[i]] ||
                other->depth < SF_THIN_DEPTH)
                continue;
            /* A stump that the centreline leaves out is up to about twice the depth long. */
            const float gap = sf_distance(own->at, other->at) - 2 * (own->depth + other->depth);
            int *place = &places[pieces[i]];
            if (gap >= (*place ? found[*place - 1].gap : SF_LONGEST_GAP))
                continue;
            *place = *place ? *place : ++count;
            found[*place - 1] = (approach){gap, {{own->node, other->node}}};
        }
    }
    return (size_t)count;
}

void sf_facing_pieces_join(sf_arena *arena, const sf_centreline *line, sf_gap_ends *gaps,
                           int *count) {
    approach *approaches = SF_NEW(arena, approach, (size_t)line->count);
    const size_t found = find_approaches(arena, line, approaches);
    qsort(approaches, found, sizeof *approaches, nearest_first);
    for (size_t i = 0; i < found; i++) {
        sf_gap_ends *ends = &approaches[i].ends;
        if (sf_sets_root(line->pieces, ends->nodes[0]) ==
                sf_sets_root(line->pieces, ends->nodes[1]) ||
            !(find_stumps(line, SF_SHORT_STUMP, ends) || find_stumps(line, SF_LONG_STUMP, ends)))
            continue;
        sf_sets_join(line->pieces, ends->nodes[0], ends->nodes[1]);
        gaps[(*count)++] = *ends;
    }
}

#include "ducts/plugs.h"

#include "ducts/bridges.h"
#include "ducts/labels.h"
#include "ducts/tuning.h"

typedef struct {
    int voxels;
    float contrast;      /* summed */
    int faces, on_lumen; /* of its surface */
} lump;

static void add_voxel(sf_arena *arena, const sf_tree *tree, sf_node voxel, lump *to) {
    const int factor = tree->call->options.factor;
    to->voxels++;
    to->contrast += sf_tree_contrast(tree, arena, voxel.at[0], voxel.at[1],
                                     (voxel.at[2] + factor / 2) / factor);
    for (int face = 0; face < 6; face++) {
        sf_node beside = voxel;
        beside.at[face / 2] += face % 2 ? 1 : -1;
        const int label = sf_solid_at(&tree->labels, beside.at[0], beside.at[1], beside.at[2]);
        to->faces += label != SF_LABEL_INTERRUPTION;
        to->on_lumen += label == SF_LABEL_OPEN;
    }
}

void sf_plugs_sift(sf_arena *arena, const sf_tree *tree) {
    const sf_arena_mark mark = arena->top;
    const sf_voxel_graph graph = sf_voxel_graph_create(arena, &tree->labels);
    uint8_t *is_blocked = SF_NEW(arena, uint8_t, (size_t)graph.count);
    int excess = 0;
    for (int node = 0; node < graph.count; node++) {
        is_blocked[node] = *sf_node_voxel(&graph, node) == SF_LABEL_INTERRUPTION;
        excess += is_blocked[node] - (*sf_node_voxel(&graph, node) == SF_LABEL_OPEN);
    }
    const bool are_bright = excess > 0; /* as a model may find them in a cholangiogram */
    const int *pieces = sf_voxel_graph_pieces(arena, &graph, is_blocked);
    lump *lumps = SF_ZEROED(arena, lump, (size_t)graph.count);
    for (int node = 0; node < graph.count; node++)
        if (is_blocked[node])
            add_voxel(arena, tree, graph.nodes[node], &lumps[pieces[node]]);
    for (int node = 0; node < graph.count; node++) {
        const lump *own = &lumps[pieces[node]];
        if (!is_blocked[node] ||
            (!are_bright && own->contrast > SF_STONE_CONTRAST * (float)own->voxels &&
             own->voxels * sf_solid_voxel_mm3(&tree->labels) < SF_LARGEST_STONE &&
             (float)own->on_lumen > SF_LEAST_WRAPPED * (float)own->faces))
            continue;
        *sf_node_voxel(&graph, node) = are_bright ? SF_LABEL_OPEN : sf_bridge_grade(0);
    }
    arena->top = mark;
}

/* How far along an axis of unit length a place lies from its start. */
static float along(const float start[3], const float axis[3], const float place[3]) {
    float sum = 0;
    for (int i = 0; i < 3; i++)
        sum += axis[i] * (place[i] - start[i]);
    return sum;
}

/* Between the last open point and the next. A thread may hug the wall, so the axis is taken from
 * points further into the lumen. */
static void fill_cylinder(const sf_tree *tree, int last, int next, float radius) {
    const sf_centreline *line = &tree->line;
    const sf_solid *labels = &tree->labels;
    const float *start = line->points[sf_point_along(line, last, -2 * radius)].at;
    const float *end = line->points[sf_point_along(line, next, 2 * radius)].at;
    float axis[3];
    int low[3], high[3];
    for (int i = 0; i < 3; i++) {
        axis[i] = (end[i] - start[i]) / sf_maxf(sf_distance(start, end), 1e-3f);
        low[i] = (int)((sf_minf(start[i], end[i]) - radius) / labels->spacing[i]);
        high[i] = (int)((sf_maxf(start[i], end[i]) + radius) / labels->spacing[i]) + 1;
    }
    const float from = along(start, axis, line->points[last].at);
    const float to = along(start, axis, line->points[next].at);
    for (int k = low[2]; k < high[2]; k++)
        for (int v = low[1]; v < high[1]; v++)
            for (int u = low[0]; u < high[0]; u++) {
                const float *mm = labels->spacing;
                const float place[3] = {(float)u * mm[0], (float)v * mm[1], (float)k * mm[2]};
                const float ahead = along(start, axis, place);
                if (ahead >= from && ahead <= to &&
                    sf_distance(start, place) <= hypotf(ahead, radius) &&
                    sf_solid_covers(labels, u, v, k) && !sf_solid_at(labels, u, v, k))
                    labels->voxels[sf_solid_index(labels, u, v, k)] = SF_LABEL_BRIDGE;
            }
}

static bool is_open(const sf_centreline *line, int point) {
    return *sf_node_voxel(&line->graph, line->points[point].node) == SF_LABEL_OPEN;
}

void sf_plugs_widen(const sf_tree *tree) {
    const sf_centreline *line = &tree->line;
    for (int next = 0; next < line->count; next++) {
        int last = line->points[next].before;
        if (!is_open(line, next) || last == SF_NO_POINT || is_open(line, last))
            continue;
        while (last != SF_NO_POINT && !is_open(line, last))
            last = line->points[last].before;
        if (last == SF_NO_POINT)
            continue;
        const float diameter = sf_minf(sf_tree_diameter_beside(tree, last, -1),
                                       sf_tree_diameter_beside(tree, next, 1));
        if (diameter >= SF_THINNEST_JUDGED &&
            sf_distance(line->points[last].at, line->points[next].at) <= SF_LONGEST_GAP)
            fill_cylinder(tree, last, next, SF_PLUG_SCALE * diameter / 2);
    }
}

#include "ducts/tree.h"

#include "base/status.h"
#include "ducts/bridges.h"
#include "ducts/facing.h"
#include "ducts/labels.h"
#include "ducts/obstructions.h"
#include "ducts/plugs.h"
#include "ducts/tuning.h"
#include "shapes/regions.h"

/* A generated slice is within a solid of the scan's grid wherever either of the real ones around it
 * is. */
static bool is_within(const sf_tree *tree, const sf_solid *solid, int u, int v, int slice) {
    const int factor = tree->call->options.factor;
    return sf_solid_at(solid, u, v, slice / factor) ||
           sf_solid_at(solid, u, v, (slice + factor - 1) / factor);
}

/* The segmenter takes stones for duct. What is that dense is an interruption at first. */
static uint8_t label_or_grade(const sf_tree *tree, size_t at) {
    const sf_evidence *evidence = tree->evidence;
    const float shortfall = tree->is_ducts
                                ? SF_DUCT_LEAST_LOGIT - sf_value_of(evidence->ducts.voxels[at])
                                : SF_VESSEL_LEAST_LOGIT - sf_value_of(evidence->vessels.voxels[at]);
    if (shortfall >= 0)
        return sf_bridge_grade(shortfall);
    return tree->is_ducts && evidence->scan.voxels[at] > sf_contrast_level(SF_STONE_CONTRAST)
               ? SF_LABEL_INTERRUPTION
               : SF_LABEL_OPEN;
}

static slicefill_status label_slice(void *shared, size_t index, sf_worker *worker) {
    (void)worker;
    const sf_tree *tree = shared;
    const sf_solid *labels = &tree->labels;
    const int k = labels->first + (int)index;
    size_t at = index * sf_box_area(labels->box);
    for (int v = labels->box.v0; v < labels->box.v1; v++)
        for (int u = labels->box.u0; u < labels->box.u1; u++, at++) {
            const uint8_t label = label_or_grade(tree, at);
            labels->voxels[at] = label && is_within(tree, &tree->searched, u, v, k) ? label : 0;
        }
    return SLICEFILL_OK;
}

slicefill_status sf_tree_begin(sf_tree *tree, slicefill_error *error) {
    tree->labels = tree->evidence->ducts;
    SF_TRY(sf_solid_allocate(&tree->labels, error));
    return sf_parallel_for(tree->call->team, (size_t)(tree->labels.end - tree->labels.first),
                           label_slice, tree, error);
}

static int64_t count_pieces(sf_arena *arena, const sf_voxel_graph *graph) {
    uint8_t *is_set = SF_NEW(arena, uint8_t, (size_t)graph->count);
    for (int node = 0; node < graph->count; node++)
        is_set[node] = *sf_node_voxel(graph, node) != 0;
    const int *pieces = sf_voxel_graph_pieces(arena, graph, is_set);
    int64_t count = 0;
    for (int node = 0; node < graph->count; node++)
        count += is_set[node] && pieces[node] == node;
    return count;
}

/* The way in which an end points out of the tree, of unit length. */
static void heading_of(const sf_centreline *line, int end, float heading[3]) {
    const sf_point *tip = &line->points[end];
    const float inward = (float)sf_point_inward(tip) * SF_HEADING_STRETCH;
    const float *behind = line->points[sf_point_along(line, end, inward)].at;
    for (int axis = 0; axis < 3; axis++)
        heading[axis] =
            (tip->at[axis] - behind[axis]) / sf_maxf(sf_distance(tip->at, behind), 1e-3f);
}

static sf_node voxel_near(const sf_tree *tree, const float from[3], const float way[3], float mm) {
    sf_node voxel;
    for (int axis = 0; axis < 3; axis++)
        voxel.at[axis] = (int)lroundf((from[axis] + mm * way[axis]) / tree->labels.spacing[axis]);
    return voxel;
}

bool sf_tree_is_cut(const sf_tree *tree, int point) {
    const sf_point *tip = &tree->line.points[point];
    if (!sf_point_inward(tip))
        return false;
    float heading[3];
    heading_of(&tree->line, point, heading);
    const float reach = tip->depth + SF_CUT_REACH + (tree->is_ducts ? SF_DUCT_MARGIN : 0) +
                        fabsf(heading[2]) * tree->labels.spacing[2] / 2;
    const sf_node past = voxel_near(tree, tip->at, heading, reach);
    return !sf_solid_covers(&tree->labels, past.at[0], past.at[1], past.at[2]) ||
           !is_within(tree, &tree->searched, past.at[0], past.at[1], past.at[2]);
}

/* The nearest wide point of another piece that lies straight ahead of an end. */
static int point_ahead(const sf_centreline *line, int *pieces, int end) {
    const sf_point *tip = &line->points[end];
    float heading[3], nearest = SF_LONGEST_GAP;
    heading_of(line, end, heading);
    int found = SF_NO_POINT;
    for (const sf_point *other = line->points; other < line->points + line->count; other++) {
        const float distance = sf_distance(tip->at, other->at);
        const float gap = distance - tip->depth - other->depth;
        float ahead = 0;
        for (int axis = 0; axis < 3; axis++)
            ahead += heading[axis] * (other->at[axis] - tip->at[axis]);
        if (gap < nearest && other->depth >= SF_BLUNT_DEPTH && ahead > SF_AHEAD_COSINE * distance &&
            sf_sets_root(pieces, other->node) != sf_sets_root(pieces, tip->node)) {
            nearest = gap;
            found = (int)(other - line->points);
        }
    }
    return found;
}

static void draw_thread(const sf_tree *tree, int from_node, int to_node) {
    const int *from = tree->line.graph.nodes[from_node].at,
              *to = tree->line.graph.nodes[to_node].at;
    int steps = 1;
    for (int axis = 0; axis < 3; axis++)
        steps = sf_max(steps, sf_max(to[axis] - from[axis], from[axis] - to[axis]));
    for (int step = 1; step < steps; step++) {
        int at[3];
        for (int axis = 0; axis < 3; axis++)
            at[axis] = (int)lround(from[axis] + (double)(to[axis] - from[axis]) * step / steps);
        uint8_t *voxel = tree->labels.voxels + sf_solid_index(&tree->labels, at[0], at[1], at[2]);
        *voxel = *voxel ? *voxel : SF_LABEL_BRIDGE;
    }
}

/* A long obstruction leaves no trace, but a wide duct that stops short of another. Then ducts are
 * told from cysts, fat and the gallbladder by their length within the liver. */
static void join_blunt_ends_and_drop_blobs(sf_arena *arena, sf_tree *tree) {
    const sf_arena_mark mark = arena->top;
    const sf_centreline *line = &tree->line;
    tree->line = sf_centreline_trace(arena, &tree->labels);
    int *pieces = line->pieces;
    sf_gap_ends *gaps = SF_NEW(arena, sf_gap_ends, (size_t)line->count);
    int gap_count = 0;
    sf_facing_pieces_join(arena, line, gaps, &gap_count);
    for (int i = 0; i < line->count; i++) {
        const sf_point *point = &line->points[i];
        const int inward = sf_point_inward(point);
        const bool is_blunt =
            inward && !sf_tree_is_cut(tree, i) &&
            line->points[sf_point_along(line, i, (float)inward * SF_HEADING_STRETCH / 2)].depth >=
                SF_BLUNT_DEPTH;
        const int ahead = is_blunt ? point_ahead(line, pieces, i) : SF_NO_POINT;
        if (ahead == SF_NO_POINT)
            continue;
        gaps[gap_count++] = (sf_gap_ends){{point->node, line->points[ahead].node}};
        sf_sets_join(pieces, point->node, line->points[ahead].node);
    }
    float *lengths = SF_ZEROED(arena, float, (size_t)line->graph.count);
    for (const sf_point *point = line->points; point < line->points + line->count; point++) {
        const size_t at = sf_node_index(&line->graph, point->node);
        const int *voxel = line->graph.nodes[point->node].at;
        if (sf_value_of(tree->evidence->ducts.voxels[at]) > SF_SURE_LOGIT &&
            is_within(tree, &tree->liver, voxel[0], voxel[1], voxel[2]))
            lengths[sf_sets_root(pieces, point->node)] += point->length;
    }
    for (int node = 0; node < line->graph.count; node++)
        if (lengths[sf_sets_root(pieces, node)] < SF_SHORTEST_DUCT)
            *sf_node_voxel(&line->graph, node) = 0;
    for (const sf_gap_ends *gap = gaps; gap < gaps + gap_count; gap++)
        if (*sf_node_voxel(&line->graph, gap->nodes[0]))
            draw_thread(tree, gap->nodes[0], gap->nodes[1]);
    arena->top = mark;
}

static void measure_lumen(sf_arena *arena, sf_tree *tree) {
    const sf_centreline *line = &tree->line;
    tree->open_mm3 = SF_ZEROED(arena, float, (size_t)line->count);
    tree->open_mm = SF_ZEROED(arena, float, (size_t)line->count);
    for (int node = 0; node < line->graph.count; node++)
        if (*sf_node_voxel(&line->graph, node) == SF_LABEL_OPEN)
            tree->open_mm3[line->cells[node]] += (float)sf_solid_voxel_mm3(&tree->labels);
    for (int i = 0; i < line->count; i++)
        if (tree->open_mm3[i] ||
            *sf_node_voxel(&line->graph, line->points[i].node) == SF_LABEL_OPEN)
            tree->open_mm[i] = line->points[i].length;
}

float sf_tree_diameter(const sf_tree *tree, int point) {
    const float half = SF_DIAMETER_STRETCH / 2, pi = 3.14159265f;
    if (!tree->open_mm[point])
        return 0;
    return 2 * sqrtf(sf_stretch_sum(&tree->line, tree->open_mm3, point, -half, half) /
                     sf_stretch_sum(&tree->line, tree->open_mm, point, -half, half) / pi);
}

float sf_tree_diameter_beside(const sf_tree *tree, int point, int way) {
    float widest = 0, open = 0, walked = 0;
    for (; point != SF_NO_POINT && open < SF_BESIDE_NEAR + 2 && walked < SF_LONGEST_GAP;
         point = sf_point_next(&tree->line, point, way)) {
        widest = sf_maxf(widest, sf_tree_diameter(tree, point));
        open += tree->open_mm[point];
        walked += tree->line.points[point].length;
    }
    return widest;
}

float sf_tree_contrast(const sf_tree *tree, sf_arena *arena, int u, int v, int real) {
    float contrast;
    sf_scan_read(&tree->call->scan, arena, real, (sf_box){u, v, u + 1, v + 1},
                 (sf_channel){&contrast, 1, tree->tissue.median, 1});
    return contrast;
}

static void trace(sf_arena *arena, sf_tree *tree) {
    tree->line = sf_centreline_trace(arena, &tree->labels);
    measure_lumen(arena, tree);
}

void sf_tree_build(sf_arena *arena, sf_tree *tree) {
    if (tree->is_ducts)
        sf_plugs_sift(arena, tree);
    sf_bridges_build(arena, &tree->labels, SF_SPECK);
    if (tree->is_ducts) {
        join_blunt_ends_and_drop_blobs(arena, tree);
        const sf_arena_mark mark = arena->top;
        trace(arena, tree);
        sf_plugs_widen(tree);
        arena->top = mark;
    }
    trace(arena, tree);
    if (tree->is_ducts) {
        sf_obstructions_judge(arena, tree);
        measure_lumen(arena, tree);
    }
    sf_obstructions_list(arena, tree);
    tree->pieces = count_pieces(arena, &tree->line.graph);
}

/* A thick slice mixes a duct with the liver above and below it. So its value is compared with what
 * the tree itself would give: a voxel's contrast with the liver, over the share of it that the tree
 * fills, is the contrast of what the duct holds. That is the same all along an open duct, whichever
 * way it runs. */
#include "ducts/obstructions.h"

#include "ducts/labels.h"
#include "ducts/tuning.h"
#include "shapes/regions.h"

/* A voxel of the tree, as the nearest real slices show it. */
typedef struct {
    float contrast; /* HU, from the liver's median */
    float filled;   /* the share of their thickness there that the tree fills */
} sighting;

/* Those of the open lumen, summed over each point's cell. */
typedef struct {
    const sf_tree *tree;
    const sf_centreline *line;
    sighting *sightings; /* of each node */
    float *contrasts, *filled, *voxels;
} profile;

static sighting sighting_on(const sf_tree *tree, sf_arena *arena, int u, int v, int real) {
    const int factor = tree->call->options.factor;
    sighting seen = {sf_tree_contrast(tree, arena, u, v, real), 0};
    for (int k = -factor / 2; k <= factor / 2; k++) {
        const int slice = sf_clamp(real * factor + k, tree->labels.first, tree->labels.end - 1);
        if (sf_solid_at(&tree->labels, u, v, slice))
            seen.filled += (2 * k == factor || -2 * k == factor ? 0.5f : 1) / (float)factor;
    }
    return seen;
}

static sighting sighting_of(const sf_tree *tree, sf_arena *arena, int node) {
    const int factor = tree->call->options.factor, *at = tree->line.graph.nodes[node].at;
    const sighting a = sighting_on(tree, arena, at[0], at[1], (at[2] + (factor - 1) / 2) / factor);
    const sighting b = sighting_on(tree, arena, at[0], at[1], (at[2] + factor / 2) / factor);
    return (sighting){(a.contrast + b.contrast) / 2, (a.filled + b.filled) / 2};
}

static uint8_t *label_of(const sf_tree *tree, int node) {
    return sf_node_voxel(&tree->line.graph, node);
}

static bool is_segmented(const sf_tree *tree, int node) {
    const uint8_t level = tree->evidence->ducts.voxels[sf_node_index(&tree->line.graph, node)];
    return sf_value_of(level) > SF_DUCT_LEAST_LOGIT;
}

static profile take_profile(sf_arena *arena, const sf_tree *tree) {
    const sf_centreline *line = &tree->line;
    const size_t points = (size_t)line->count;
    const profile self = {tree,
                          line,
                          SF_NEW(arena, sighting, (size_t)line->graph.count),
                          SF_ZEROED(arena, float, points),
                          SF_ZEROED(arena, float, points),
                          SF_ZEROED(arena, float, points)};
    for (int node = 0; node < line->graph.count; node++) {
        const sighting seen = self.sightings[node] = sighting_of(tree, arena, node);
        if (*label_of(tree, node) != SF_LABEL_OPEN)
            continue;
        self.contrasts[line->cells[node]] += seen.contrast;
        self.filled[line->cells[node]] += seen.filled;
        self.voxels[line->cells[node]]++;
    }
    return self;
}

static sighting stretch(const profile *self, int point, float from, float to) {
    return (sighting){sf_stretch_sum(self->line, self->contrasts, point, from, to),
                      sf_stretch_sum(self->line, self->filled, point, from, to)};
}

/* In HU from the liver. */
static float content_of(sighting sum) {
    return sum.filled > 0 ? sum.contrast / sum.filled : 0;
}

/* The standard error of that. */
static float noise_of(const profile *self, sighting sum) {
    const float *mm = self->tree->labels.spacing;
    const float alike = sf_maxf(SF_NOISE_GRAIN / (mm[0] * mm[1]), 1);
    return self->tree->tissue.noise *
           sqrtf(alike * (float)self->tree->call->options.factor / sf_maxf(sum.filled, 1e-3f));
}

/* Whether the real slices show far less of what the duct holds here than on both sides. */
static bool shows_no_lumen(const profile *self, int point) {
    const sighting here = stretch(self, point, -SF_CHECKED_STRETCH / 2, SF_CHECKED_STRETCH / 2);
    const sighting before = stretch(self, point, -SF_BESIDE_FAR, -SF_BESIDE_NEAR);
    const sighting after = stretch(self, point, SF_BESIDE_NEAR, SF_BESIDE_FAR);
    if (content_of(before) * content_of(after) <= 0 || here.filled <= 0)
        return false;
    const sighting usual = fabsf(content_of(before)) < fabsf(content_of(after)) ? before : after;
    const float lost = 1 - content_of(here) / content_of(usual);
    /* Lumen that squeezes past on generated slices has too few voxels to be sure of its content. */
    const bool is_neck = fabsf(here.contrast) / SF_CHECKED_STRETCH <
                         SF_NECK_SHARE * fabsf(usual.contrast) / (SF_BESIDE_FAR - SF_BESIDE_NEAR);
    const float errors = is_neck ? SF_LEAST_NECK_ERRORS : SF_LEAST_ERRORS;
    return lost > SF_LEAST_LOSS && lost * fabsf(content_of(usual)) >
                                       errors * hypotf(noise_of(self, here), noise_of(self, usual));
}

/* Points at which no lumen passes, by their labels or by the real slices. */
static bool *find_closed_points(sf_arena *arena, const profile *self) {
    const sf_centreline *line = self->line;
    bool *closed = SF_NEW(arena, bool, (size_t)line->count);
    float *others = SF_ZEROED(arena, float, (size_t)line->count);
    for (int node = 0; node < line->graph.count; node++)
        others[line->cells[node]] += *label_of(self->tree, node) != SF_LABEL_OPEN;
    for (int i = 0; i < line->count; i++)
        closed[i] = SF_CLOSED_SHARE * sf_stretch_sum(line, self->voxels, i, -0.75f, 0.75f) <
                        (1 - SF_CLOSED_SHARE) * sf_stretch_sum(line, others, i, -0.75f, 0.75f) ||
                    shows_no_lumen(self, i);
    return closed;
}

/* Closes the cells of those points, and whatever lumen would still get round them. Returns, for
 * each node, the node whose verdict it shares. */
static int *seal(sf_arena *arena, const sf_tree *tree, const bool *closed) {
    const sf_centreline *line = &tree->line;
    int *leaders = sf_sets_create(arena, line->graph.count);
    int *sections = SF_NEW(arena, int, (size_t)line->count); /* of the lumen, between them */
    for (int i = 0; i < line->count; i++) {
        const int before = line->points[i].before;
        sections[i] = before == SF_NO_POINT || closed[before] ? i : sections[before];
    }
    for (int node = 0; node < line->graph.count; node++) {
        const int cell = line->cells[node];
        if (*label_of(tree, node) != SF_LABEL_OPEN)
            continue;
        bool is_closed = closed[cell];
        sf_step steps[SF_NEIGHBOURS];
        for (int i = sf_steps_from(&line->graph, node, steps); i-- > 0 && !is_closed;) {
            const int other = line->cells[steps[i].node],
                      start = line->points[sections[cell]].before;
            is_closed = *label_of(tree, steps[i].node) == SF_LABEL_OPEN && !closed[other] &&
                        sections[other] < sections[cell] && start != SF_NO_POINT &&
                        sf_distance(line->points[start].at, line->points[cell].at) < SF_BESIDE_FAR;
            leaders[node] = is_closed ? line->points[start].node : node;
        }
        if (is_closed)
            *label_of(tree, node) = SF_LABEL_INTERRUPTION;
    }
    return leaders;
}

/* Connected voxels that are not open. */
typedef struct {
    sighting sum;
    int count, in_vessels, dense;
    float middle[3];
    int node;         /* the nearest to that */
    float length;     /* of the centreline in it */
    bool is_complete; /* it holds a closed point's cell */
    bool parts_two_ducts;
} lump;

/* Sets each node's lump, or -1. With `by_label`, a lump has only one. */
static lump *find_lumps(sf_arena *arena, const sf_tree *tree, const sighting *sightings,
                        bool by_label, int **lump_of, int *count) {
    const sf_voxel_graph *graph = &tree->line.graph;
    uint8_t *kinds = SF_NEW(arena, uint8_t, (size_t)graph->count);
    for (int node = 0; node < graph->count; node++)
        kinds[node] = *label_of(tree, node) <= SF_LABEL_OPEN ? 0
                      : by_label                             ? *label_of(tree, node)
                                                             : 1;
    int *numbers = *lump_of = sf_voxel_graph_pieces(arena, graph, kinds);
    *count = 0;
    for (int node = 0; node < graph->count; node++)
        numbers[node] = !kinds[node]            ? -1
                        : numbers[node] == node ? (*count)++
                                                : numbers[numbers[node]];
    lump *lumps = SF_ZEROED(arena, lump, (size_t)*count);
    for (int node = 0; node < graph->count; node++) {
        if (numbers[node] < 0)
            continue;
        lump *own = &lumps[numbers[node]];
        const sighting seen = sightings ? sightings[node] : sighting_of(tree, arena, node);
        own->sum.contrast += seen.contrast;
        own->sum.filled += seen.filled;
        own->node = node;
        own->count++;
        own->dense += seen.contrast > SF_STONE_CONTRAST + tree->tissue.noise;
        own->in_vessels += sf_value_of(tree->evidence->vessels.voxels[sf_node_index(graph, node)]) >
                           SF_VESSEL_LEAST_LOGIT;
        float place[3];
        sf_node_place(graph, node, place);
        for (int axis = 0; axis < 3; axis++)
            own->middle[axis] += (place[axis] - own->middle[axis]) / (float)own->count;
    }
    for (int node = 0; node < graph->count; node++) {
        if (numbers[node] < 0)
            continue;
        lump *own = &lumps[numbers[node]];
        float place[3], best[3];
        sf_node_place(graph, node, place);
        sf_node_place(graph, own->node, best);
        if (sf_distance(place, own->middle) < sf_distance(best, own->middle))
            own->node = node;
    }
    for (const sf_point *point = tree->line.points; point < tree->line.points + tree->line.count;
         point++)
        if (numbers[point->node] >= 0)
            lumps[numbers[point->node]].length += point->length;
    return lumps;
}

/* The lumen that follows on one side of an obstruction. */
typedef struct {
    float mm, content, diameter;
} side;

static side side_of(const profile *self, int point, int way) {
    const sf_centreline *line = self->line;
    while (point != SF_NO_POINT && *label_of(self->tree, line->points[point].node) != SF_LABEL_OPEN)
        point = sf_point_next(line, point, way);
    if (point == SF_NO_POINT)
        return (side){0};
    const float from = way < 0 ? -SF_BESIDE_FAR : 0, to = way < 0 ? 0 : SF_BESIDE_FAR;
    return (side){sf_stretch_sum(line, self->tree->open_mm, point, from, to),
                  content_of(stretch(self, point, from, to)),
                  sf_tree_diameter_beside(self->tree, point, way)};
}

/* Whether a real length of duct lies on each side, with the same content. Else one is a speck. */
static bool parts_two_ducts(const profile *self, int point) {
    const side a = side_of(self, point, -1), b = side_of(self, point, 1);
    return sf_minf(a.mm, b.mm) >= SF_SHORTEST_SIDE &&
           sf_minf(a.diameter, b.diameter) >= SF_THINNEST_JUDGED &&
           sf_minf(a.content / b.content, b.content / a.content) >= SF_LEAST_LIKENESS;
}

/* The label that the real slices give a lump. With 0, its voxels are as the network's own. */
static uint8_t verdict_on(const profile *self, const lump *found) {
    const sf_tree *tree = self->tree;
    const int point = self->line->cells[found->node];
    const float reach = found->length / 2 + SF_BESIDE_FAR;
    const sighting usual = stretch(self, point, -reach, reach);
    const float before = sf_tree_diameter_beside(tree, point, -1),
                after = sf_tree_diameter_beside(tree, point, 1);
    const float contrast = found->sum.contrast / (float)found->count;
    const float lost = 1 - content_of(found->sum) / content_of(usual);
    const bool is_borne_out =
        usual.filled > 0 && content_of(usual) != 0 && lost > SF_LEAST_CONFIRMED_LOSS &&
        lost * fabsf(content_of(usual)) > SF_LEAST_CONFIRMED_ERRORS * noise_of(self, found->sum);
    const bool is_vein = 3 * found->in_vessels > found->count && contrast < SF_BRIGHTEST_VEIN;
    const bool is_stone = content_of(usual) < 0 && contrast > SF_STONE_CONTRAST && !is_vein;
    const bool is_large = found->count * sf_solid_voxel_mm3(&tree->labels) >= SF_SMALLEST_STONE;
    if (is_borne_out && is_stone && is_large && sf_maxf(before, after) >= SF_THINNEST_JUDGED)
        return SF_LABEL_STONE;
    if (!found->is_complete)
        return 0;
    /* What parts a duct is no vein. Thick slices mix its ends with bile, so its core decides. */
    const bool has_dense_core = content_of(usual) < 0 && is_large &&
                                (float)found->dense > SF_STONE_CORE * (float)found->count;
    if (is_borne_out && found->parts_two_ducts)
        return has_dense_core ? SF_LABEL_STONE : SF_LABEL_INTERRUPTION;
    return before > 0 && after > 0 ? SF_LABEL_BRIDGE : 0;
}

void sf_obstructions_judge(sf_arena *arena, const sf_tree *tree) {
    const sf_arena_mark mark = arena->top;
    const sf_centreline *line = &tree->line;
    const profile self = take_profile(arena, tree);
    const bool *closed = find_closed_points(arena, &self);
    const int *leaders = seal(arena, tree, closed);
    int *lump_of, count;
    lump *lumps = find_lumps(arena, tree, self.sightings, false, &lump_of, &count);
    for (int node = 0; node < line->graph.count; node++)
        if (lump_of[node] >= 0)
            lumps[lump_of[node]].is_complete |= closed[line->cells[node]];
    for (int i = 0; i < line->count; i++) {
        const int index = lump_of[line->points[i].node];
        if (index >= 0 && !lumps[index].parts_two_ducts)
            lumps[index].parts_two_ducts = parts_two_ducts(&self, i);
    }
    uint8_t *verdicts = SF_NEW(arena, uint8_t, (size_t)count);
    for (int i = 0; i < count; i++)
        verdicts[i] = verdict_on(&self, &lumps[i]);
    for (int node = 0; node < line->graph.count; node++) {
        if (lump_of[node] < 0)
            continue;
        uint8_t *label = label_of(tree, node);
        const int led_by = lump_of[leaders[node]];
        const uint8_t verdict = verdicts[led_by < 0 ? lump_of[node] : led_by];
        if (verdict)
            *label = verdict;
        else if (*label != SF_LABEL_BRIDGE)
            *label = is_segmented(tree, node) ? SF_LABEL_OPEN : 0;
    }
    arena->top = mark;
}

void sf_obstructions_list(sf_arena *arena, sf_tree *tree) {
    const sf_centreline *line = &tree->line;
    int *lump_of;
    int count;
    lump *lumps = find_lumps(arena, tree, NULL, true, &lump_of, &count);
    for (int i = 0; i < line->count; i++)
        if (lump_of[line->points[i].node] >= 0 && !tree->open_mm[i])
            lumps[lump_of[line->points[i].node]].is_complete = true;
    tree->obstructions = SF_NEW(arena, sf_obstruction, (size_t)count);
    for (int i = 0; i < count; i++) {
        const lump *found = &lumps[i];
        const int point = line->cells[found->node], label = *label_of(tree, found->node);
        const float mm3 = (float)(found->count * sf_solid_voxel_mm3(&tree->labels));
        if (!found->length && (label != SF_LABEL_STONE || mm3 < SF_SMALLEST_STONE) &&
            tree->is_ducts)
            continue;                                    /* it only seals a leak round another */
        const float ball = cbrtf(6 * mm3 / 3.14159265f); /* the diameter of one as large */
        tree->obstructions[tree->obstruction_count++] = (sf_obstruction){
            label,
            found->node,
            point,
            found->is_complete,
            label == SF_LABEL_STONE || !found->length ? sf_maxf(ball, found->length)
                                                      : found->length,
            sf_maxf(sf_tree_diameter_beside(tree, point, -1),
                    sf_tree_diameter_beside(tree, point, 1)),
            tree->tissue.median + found->sum.contrast / (float)found->count};
    }
}

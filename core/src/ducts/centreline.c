#include "ducts/centreline.h"

#include "ducts/tuning.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    sf_arena *arena;
    sf_centreline line;
    float *depths, *tolls; /* of each node */
    bool *covered;         /* near enough to the centreline to need no branch of its own */
    int *point_at;         /* of each node, or SF_NO_POINT */
    int *stamps, *queue;   /* for searches among the nodes */
    int stamp;
} tracing;

static float apart(const sf_voxel_graph *graph, int a, int b) {
    float first[3], second[3];
    sf_node_place(graph, a, first);
    sf_node_place(graph, b, second);
    return sf_distance(first, second);
}

/* Half a step to the nearest voxel outside, for the voxels that have one across a face. */
static float depth_at_surface(const sf_voxel_graph *graph, int node) {
    const sf_solid *solid = graph->solid;
    float depth = INFINITY;
    for (int face = 0; face < 6; face++) {
        sf_node beside = graph->nodes[node];
        beside.at[face / 2] += face % 2 ? 1 : -1;
        if (!sf_solid_at(solid, beside.at[0], beside.at[1], beside.at[2]))
            depth = sf_minf(depth, solid->spacing[face / 2] / 2);
    }
    return depth;
}

static void find_depths(tracing *self) {
    const sf_voxel_graph *graph = &self->line.graph;
    const sf_ways inward = sf_ways_create(self->arena, graph);
    for (int node = 0; node < graph->count; node++)
        inward.costs[node] = depth_at_surface(graph, node);
    sf_ways_spread(self->arena, graph, NULL, INFINITY, inward);
    self->depths = inward.costs;
    self->tolls = SF_NEW(self->arena, float, (size_t)graph->count);
    for (int node = 0; node < graph->count; node++) /* which keeps ways in the middle */
        self->tolls[node] = 1 / (self->depths[node] * self->depths[node] * self->depths[node]);
}

static float reach_of(const tracing *self, int node) {
    return SF_COVER_SCALE * self->depths[node] + SF_COVER_MARGIN;
}

/* Covers the nodes that a ball about this one reaches without leaving the tree. */
static void cover(tracing *self, int centre) {
    const sf_voxel_graph *graph = &self->line.graph;
    const float radius = reach_of(self, centre);
    int count = 1;
    self->queue[0] = centre;
    self->stamps[centre] = ++self->stamp;
    for (int next = 0; next < count; next++) {
        self->covered[self->queue[next]] = true;
        sf_step steps[SF_NEIGHBOURS];
        for (int i = sf_steps_from(graph, self->queue[next], steps); i-- > 0;) {
            const int other = steps[i].node;
            if (self->stamps[other] != self->stamp && apart(graph, centre, other) <= radius)
                self->queue[count++] = other;
            self->stamps[other] = self->stamp;
        }
    }
}

/* A way ends on the surface. This goes back along it to the middle of the round end. */
static int without_cap(const tracing *self, const int *from, int tip) {
    const sf_voxel_graph *graph = &self->line.graph;
    int end = tip;
    for (int node = tip; self->point_at[node] == SF_NO_POINT && from[node] != SF_NO_NODE;) {
        node = from[node];
        if (apart(graph, tip, node) <= SF_CAP_SCALE * self->depths[node] &&
            self->depths[node] > self->depths[end])
            end = node;
    }
    return end;
}

/* Adds the way from a tip back to the centreline so far, unless it is a mere bump. */
static void add_way(tracing *self, const int *from, int tip) {
    sf_centreline *line = &self->line;
    const int end = without_cap(self, from, tip);
    int count = 0, joint = end;
    for (; joint != SF_NO_NODE && self->point_at[joint] == SF_NO_POINT; joint = from[joint])
        count++;
    cover(self, tip);
    if (joint != SF_NO_NODE &&
        apart(&line->graph, joint, end) < self->depths[joint] + SF_SHORTEST_BRANCH)
        return;
    int centre = tip;
    for (int node = end, index = line->count + count; index-- > line->count; node = from[node]) {
        const int before = index > line->count   ? index - 1
                           : joint != SF_NO_NODE ? self->point_at[joint]
                                                 : SF_NO_POINT;
        line->points[index] =
            (sf_point){.node = node, .before = before, .depth = self->depths[node]};
        sf_node_place(&line->graph, node, line->points[index].at);
        self->point_at[node] = index;
        if (node == end || apart(&line->graph, centre, node) > reach_of(self, node) / 2)
            cover(self, centre = node);
    }
    line->count += count;
}

typedef struct {
    float distance;
    int node;
} ranked;

static int furthest_first(const void *first, const void *second) {
    const ranked *x = first, *y = second;
    const int order = sf_compare_floats(&y->distance, &x->distance);
    return order ? order : x->node - y->node;
}

/* The nodes at which ways end, the furthest first. */
static ranked *rank_tips(const tracing *self, const int *from, size_t *count) {
    const sf_voxel_graph *graph = &self->line.graph;
    float *lengths = SF_ZEROED(self->arena, float, (size_t)graph->count);
    bool *leads_on = SF_ZEROED(self->arena, bool, (size_t)graph->count);
    for (int node = 0; node < graph->count; node++) {
        int waiting = 0;
        for (int at = node; !lengths[at] && from[at] != SF_NO_NODE; at = from[at])
            self->queue[waiting++] = at;
        while (waiting) {
            const int at = self->queue[--waiting];
            lengths[at] = lengths[from[at]] + apart(graph, at, from[at]);
            leads_on[from[at]] = true;
        }
    }
    ranked *tips = SF_NEW(self->arena, ranked, (size_t)graph->count);
    *count = 0;
    for (int node = 0; node < graph->count; node++)
        if (!leads_on[node])
            tips[(*count)++] = (ranked){lengths[node], node};
    qsort(tips, *count, sizeof *tips, furthest_first);
    return tips;
}

/* From the deepest voxel of each piece. */
static void trace(tracing *self) {
    const sf_arena_mark mark = self->arena->top;
    const sf_voxel_graph *graph = &self->line.graph;
    const sf_ways middle = sf_ways_create(self->arena, graph);
    int *deepest = SF_NEW(self->arena, int, (size_t)graph->count);
    for (int node = 0; node < graph->count; node++) {
        const int piece = self->line.pieces[node];
        if (piece == node || self->depths[node] > self->depths[deepest[piece]])
            deepest[piece] = node;
    }
    for (int node = 0; node < graph->count; node++) {
        self->point_at[node] = SF_NO_POINT;
        if (self->line.pieces[node] == node)
            middle.costs[deepest[node]] = 0;
    }
    sf_ways_spread(self->arena, graph, self->tolls, INFINITY, middle);
    size_t count;
    const ranked *tips = rank_tips(self, middle.from, &count);
    for (size_t i = 0; i < count; i++)
        if (!self->covered[tips[i].node])
            add_way(self, middle.from, tips[i].node);
    self->arena->top = mark;
}

/* Sets each point's children, and which of them leads furthest. */
static void link_children(const tracing *self) {
    sf_point *points = self->line.points;
    float *reaches = SF_ZEROED(self->arena, float, (size_t)self->line.count);
    for (int i = 0; i < self->line.count; i++) {
        points[i].children = 0;
        points[i].after = SF_NO_POINT;
    }
    for (int i = self->line.count - 1; i >= 0; i--) {
        const int before = points[i].before;
        if (before == SF_NO_POINT)
            continue;
        const float reach = reaches[i] + sf_distance(points[i].at, points[before].at);
        points[before].children++;
        if (reach > reaches[before]) {
            reaches[before] = reach;
            points[before].after = i;
        }
    }
}

static void measure_lengths(const sf_centreline *line) {
    for (sf_point *point = line->points; point < line->points + line->count; point++) {
        float sum = 0;
        int count = 0;
        for (int way = -1; way <= 1; way += 2) {
            const int next = way < 0 ? point->before : point->after;
            sum += next == SF_NO_POINT ? 0 : sf_distance(point->at, line->points[next].at);
            count += next != SF_NO_POINT;
        }
        /* An end also stands for the round cap past it. */
        point->length = sf_maxf(sum / 2 + (float)(2 - count) * point->depth * 2 / 3, 1e-3f);
    }
}

/* How wide the duct is towards an end; 0 for other points. */
static float width_at_end(const sf_centreline *line, int point) {
    const int inward = sf_point_inward(&line->points[point]);
    float sum = 0, length = 0;
    for (int at = point; inward && at != SF_NO_POINT && length < SF_END_STRETCH &&
                         line->points[at].children + (line->points[at].before != SF_NO_POINT) < 3;
         at = sf_point_next(line, at, inward)) {
        sum += line->points[at].depth * line->points[at].length;
        length += line->points[at].length;
    }
    return sum / sf_maxf(length, SF_END_STRETCH / 2);
}

/* Turns round the way from each piece's widest end to its root, and lists those ways first. */
static void root_at_widest_ends(tracing *self) {
    sf_centreline *line = &self->line;
    int *roots = SF_NEW(self->arena, int, (size_t)line->graph.count); /* by piece */
    for (int i = 0; i < line->count; i++) {
        int *root = &roots[line->pieces[line->points[i].node]];
        if (line->points[i].before == SF_NO_POINT ||
            width_at_end(line, i) > width_at_end(line, *root))
            *root = i;
    }
    const sf_point *old = line->points;
    line->points = SF_NEW(self->arena, sf_point, (size_t)line->count);
    bool *is_turned = SF_ZEROED(self->arena, bool, (size_t)line->count);
    int count = 0;
    for (int i = 0; i < line->count; i++) {
        if (roots[line->pieces[old[i].node]] != i)
            continue;
        for (int at = i; at != SF_NO_POINT; at = old[at].before, count++) {
            line->points[count] = old[at];
            line->points[count].before = at == i ? SF_NO_POINT : count - 1;
            self->point_at[old[at].node] = count;
            is_turned[at] = true;
        }
    }
    for (int i = 0; i < line->count; i++) {
        if (is_turned[i])
            continue;
        line->points[count] = old[i];
        line->points[count].before = self->point_at[old[old[i].before].node];
        self->point_at[old[i].node] = count++;
    }
}

/* Takes out the steps of the voxels, which would make a branch a tenth too long. */
static void smooth(const tracing *self) {
    sf_point *points = self->line.points;
    sf_point *old = SF_NEW(self->arena, sf_point, (size_t)self->line.count);
    for (int round = 0; round < SF_SMOOTHING_ROUNDS; round++) {
        memcpy(old, points, (size_t)self->line.count * sizeof *old);
        for (int i = 0; i < self->line.count; i++)
            for (int axis = 0; axis < 3 && old[i].before >= 0 && old[i].after >= 0; axis++)
                points[i].at[axis] =
                    (old[old[i].before].at[axis] + old[i].at[axis] + old[old[i].after].at[axis]) /
                    3;
    }
}

static void number_branches(sf_centreline *line) {
    for (sf_point *point = line->points; point < line->points + line->count; point++) {
        const bool goes_on =
            point->before != SF_NO_POINT && line->points[point->before].children == 1;
        point->branch = goes_on ? line->points[point->before].branch : line->branch_count++;
    }
}

/* The way through the tree picks the branch, and then the straight distance picks the point. */
static void find_cells(tracing *self) {
    sf_centreline *line = &self->line;
    const sf_ways outward = sf_ways_create(self->arena, &line->graph);
    for (int i = 0; i < line->count; i++)
        outward.costs[line->points[i].node] = 0;
    sf_ways_spread(self->arena, &line->graph, NULL, INFINITY, outward);
    line->cells = outward.from;
    for (int node = 0; node < line->graph.count; node++) {
        float place[3];
        sf_node_place(&line->graph, node, place);
        int best = self->point_at[outward.starts[node]];
        for (int way = -1; way <= 1; way += 2)
            for (int next; (next = sf_point_next(line, best, way)) != SF_NO_POINT &&
                           sf_distance(place, line->points[next].at) <
                               sf_distance(place, line->points[best].at);)
                best = next;
        line->cells[node] = best;
    }
}

sf_centreline sf_centreline_trace(sf_arena *arena, const sf_solid *tree) {
    tracing self = {arena, .line.graph = sf_voxel_graph_create(arena, tree)};
    sf_centreline *line = &self.line;
    const size_t count = (size_t)line->graph.count;
    line->pieces = sf_voxel_graph_pieces(arena, &line->graph, NULL);
    line->points = SF_NEW(arena, sf_point, count);
    self.covered = SF_ZEROED(arena, bool, count);
    self.point_at = SF_NEW(arena, int, count);
    self.stamps = SF_ZEROED(arena, int, count);
    self.queue = SF_NEW(arena, int, count);
    find_depths(&self);
    trace(&self);
    link_children(&self);
    measure_lengths(line);
    root_at_widest_ends(&self);
    link_children(&self);
    smooth(&self);
    measure_lengths(line);
    number_branches(line);
    find_cells(&self);
    return *line;
}

int sf_point_along(const sf_centreline *line, int point, float mm) {
    const int way = mm < 0 ? -1 : 1;
    for (float left = fabsf(mm); left > 0;) {
        const int next = sf_point_next(line, point, way);
        if (next == SF_NO_POINT)
            break;
        left -= sf_distance(line->points[point].at, line->points[next].at);
        point = next;
    }
    return point;
}

float sf_stretch_sum(const sf_centreline *line, const float *values, int point, float from,
                     float to) {
    const float half = line->points[point].length / 2;
    float sum = values[point] * sf_maxf(sf_minf(half, to) - sf_maxf(-half, from), 0) / (2 * half);
    for (int way = -1; way <= 1; way += 2) {
        const float near = way < 0 ? -to : from, far = way < 0 ? -from : to;
        float start = half;
        for (int at = point; start < far && (at = sf_point_next(line, at, way)) != SF_NO_POINT;) {
            const float length = line->points[at].length;
            sum += values[at] * sf_maxf(sf_minf(start + length, far) - sf_maxf(start, near), 0) /
                   length;
            start += length;
        }
    }
    return sum;
}

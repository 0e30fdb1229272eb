#include "ducts/bridges.h"

#include "ducts/labels.h"
#include "ducts/tuning.h"
#include "ducts/voxel_graph.h"
#include "shapes/regions.h"

#include <stdlib.h>

enum { GRADES_PER_LOGIT = 16 };

uint8_t sf_bridge_grade(float shortfall) {
    if (shortfall >= SF_BRIDGE_MOST_SHORTFALL)
        return 0;
    return (uint8_t)(SF_LABEL_END + sf_maxf(shortfall, 0) * GRADES_PER_LOGIT);
}

typedef struct {
    sf_voxel_graph graph;
    float *tolls;
    int *pieces;
    sf_ways ways; /* from the pieces */
} traces;

typedef struct {
    int a, b;
    float cost;
} meeting;

static int piece_of(const traces *self, int node) {
    return sf_sets_root(self->pieces, self->ways.starts[node]);
}

static bool are_apart(const traces *self, int a, int b) {
    return piece_of(self, a) != piece_of(self, b);
}

/* Where the ways from two pieces meet. Only counts them if `found` is NULL. */
static size_t find_meetings(const traces *self, meeting *found) {
    const float *costs = self->ways.costs;
    size_t count = 0;
    for (int a = 0; a < self->graph.count; a++) {
        const bool is_trace = costs[a] > 0 && costs[a] < INFINITY;
        sf_step steps[SF_NEIGHBOURS];
        for (int i = is_trace ? sf_steps_from(&self->graph, a, steps) : 0; i-- > 0;) {
            const int b = steps[i].node;
            const float cost =
                costs[a] + costs[b] + steps[i].length * (self->tolls[a] + self->tolls[b]) / 2;
            if (self->ways.starts[a] == self->ways.starts[b] || (b < a && costs[b] > 0) ||
                cost > SF_BRIDGE_MOST_COST || !are_apart(self, a, b))
                continue;
            if (found)
                found[count] = (meeting){a, b, cost};
            count++;
        }
    }
    return count;
}

static int cheapest_first(const void *first, const void *second) {
    const meeting *x = first, *y = second;
    const int by_cost = sf_compare_floats(&x->cost, &y->cost);
    return by_cost ? by_cost : x->a != y->a ? x->a - y->a : x->b - y->b;
}

static void pave(const traces *self, int node) {
    for (; self->ways.from[node] != SF_NO_NODE; node = self->ways.from[node])
        *sf_node_voxel(&self->graph, node) = SF_LABEL_BRIDGE;
}

static void drop_specks(sf_arena *arena, const traces *self, double least_voxels) {
    int *open = SF_ZEROED(arena, int, (size_t)self->graph.count);
    for (int node = 0; node < self->graph.count; node++)
        open[piece_of(self, node)] += *sf_node_voxel(&self->graph, node) == SF_LABEL_OPEN;
    for (int node = 0; node < self->graph.count; node++)
        if (open[piece_of(self, node)] < least_voxels)
            *sf_node_voxel(&self->graph, node) = 0;
}

/* Kruskal's spanning forest, so that no bridge closes a loop. */
void sf_bridges_build(sf_arena *arena, const sf_solid *graded, double least_mm3) {
    const sf_arena_mark mark = arena->top;
    traces self = {.graph = sf_voxel_graph_create(arena, graded)};
    self.tolls = SF_NEW(arena, float, (size_t)self.graph.count);
    self.ways = sf_ways_create(arena, &self.graph);
    uint8_t *in_tree = SF_NEW(arena, uint8_t, (size_t)self.graph.count);
    for (int node = 0; node < self.graph.count; node++) {
        uint8_t *voxel = sf_node_voxel(&self.graph, node);
        self.tolls[node] =
            SF_BRIDGE_TOLL + (float)sf_max(*voxel + 1 - SF_LABEL_END, 0) / GRADES_PER_LOGIT;
        in_tree[node] = *voxel < SF_LABEL_END;
        if (in_tree[node])
            self.ways.costs[node] = 0;
        else
            *voxel = 0;
    }
    self.pieces = sf_voxel_graph_pieces(arena, &self.graph, in_tree);
    /* A node further out than half of a bridge is nearer to its other end. */
    sf_ways_spread(arena, &self.graph, self.tolls, SF_BRIDGE_MOST_COST / 2, self.ways);
    const size_t count = find_meetings(&self, NULL);
    meeting *meetings = SF_NEW(arena, meeting, count);
    find_meetings(&self, meetings);
    qsort(meetings, count, sizeof *meetings, cheapest_first);
    for (const meeting *at = meetings; at < meetings + count; at++) {
        if (!are_apart(&self, at->a, at->b))
            continue;
        sf_sets_join(self.pieces, self.ways.starts[at->a], self.ways.starts[at->b]);
        pave(&self, at->a);
        pave(&self, at->b);
    }
    drop_specks(arena, &self, least_mm3 / sf_solid_voxel_mm3(graded));
    arena->top = mark;
}

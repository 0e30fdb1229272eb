#include "ducts/voxel_graph.h"

#include "shapes/regions.h"

#include <limits.h>

enum { OWN_BIT = 13 };

static SF_VECTORISED(int, count_set, (const uint8_t *voxels, int count), (voxels, count)) {
    int set = 0;
    for (int i = 0; i < count; i++)
        set += voxels[i] != 0;
    return set;
}

/* Tells the nodes of one row of their neighbours in another, which is the `which`th about them. */
static void link_rows(const sf_voxel_graph *graph, const int own[2], const int other[2],
                      int which) {
    for (int node = own[0], first = other[0]; node < own[1]; node++) {
        const int left = graph->nodes[node].at[0] - 1;
        while (first < other[1] && graph->nodes[first].at[0] < left)
            first++;
        sf_surroundings *around = &graph->surroundings[node];
        around->firsts[which] = first;
        for (int i = first; i < other[1] && graph->nodes[i].at[0] <= left + 2; i++)
            around->are_set |= 1U << (3 * which + graph->nodes[i].at[0] - left);
    }
}

sf_voxel_graph sf_voxel_graph_create(sf_arena *arena, const sf_solid *solid) {
    const sf_box box = solid->box;
    const int width = sf_box_width(box), height = sf_box_height(box);
    const int rows = height * (solid->end - solid->first);
    int *starts = SF_ZEROED(arena, int, (size_t)rows + 1);
    size_t count = 0;
    for (int row = 0; row < rows; row++) {
        count += (size_t)count_set(solid->voxels + (size_t)row * (size_t)width, width);
        starts[row + 1] = (int)count;
    }
    /* More than an int can count is more than there is memory for. */
    sf_voxel_graph graph = {solid, SF_NEW(arena, sf_node, count > INT_MAX ? SIZE_MAX : count),
                            SF_ZEROED(arena, sf_surroundings, count), .count = (int)count};
    for (int row = 0; row < rows; row++) {
        const uint8_t *voxels = solid->voxels + (size_t)row * (size_t)width;
        for (int u = 0, node = starts[row]; node < starts[row + 1]; u++)
            if (voxels[u])
                graph.nodes[node++] =
                    (sf_node){{box.u0 + u, box.v0 + row % height, solid->first + row / height}};
    }
    for (int row = 0; row < rows; row++)
        for (int which = 0; which < 9 && starts[row] < starts[row + 1]; which++) {
            const int v = row % height + which % 3 - 1;
            const int other = (row / height + which / 3 - 1) * height + v;
            if (v >= 0 && v < height && other >= 0 && other < rows)
                link_rows(&graph, starts + row, starts + other, which);
        }
    const float *mm = solid->spacing;
    for (int bit = 0; bit < SF_NEIGHBOURS; bit++)
        graph.lengths[bit] = hypotf(bit / 9 == 1 ? 0 : mm[2],
                                    hypotf(bit / 3 % 3 == 1 ? 0 : mm[1], bit % 3 == 1 ? 0 : mm[0]));
    return graph;
}

int sf_steps_from(const sf_voxel_graph *graph, int node, sf_step steps[SF_NEIGHBOURS]) {
    const sf_surroundings *around = &graph->surroundings[node];
    int count = 0;
#pragma GCC unroll 9
    for (int row = 0; row < 9; row++)
#pragma GCC unroll 3
        for (int bit = 3 * row, other = around->firsts[row]; bit < 3 * row + 3; bit++) {
            const int is_set = (int)(around->are_set >> bit & 1);
            steps[count] = (sf_step){other, graph->lengths[bit]};
            count += is_set && bit != OWN_BIT;
            other += is_set;
        }
    return count;
}

int *sf_voxel_graph_pieces(sf_arena *arena, const sf_voxel_graph *graph, const uint8_t *kinds) {
    int *pieces = sf_sets_create(arena, graph->count);
    for (int node = 0; node < graph->count; node++) {
        sf_step steps[SF_NEIGHBOURS];
        const int count = !kinds || kinds[node] ? sf_steps_from(graph, node, steps) : 0;
        for (int i = 0; i < count && steps[i].node < node; i++)
            if (pieces[node] != pieces[steps[i].node] &&
                (!kinds || kinds[node] == kinds[steps[i].node]))
                sf_sets_join(pieces, node, steps[i].node);
    }
    for (int node = 0; node < graph->count; node++)
        pieces[node] = sf_sets_root(pieces, node);
    return pieces;
}

sf_ways sf_ways_create(sf_arena *arena, const sf_voxel_graph *graph) {
    const size_t count = (size_t)graph->count;
    const sf_ways ways = {SF_NEW(arena, float, count), SF_NEW(arena, int, count),
                          SF_NEW(arena, int, count)};
    for (int node = 0; node < graph->count; node++) {
        ways.costs[node] = INFINITY;
        ways.from[node] = SF_NO_NODE;
        ways.starts[node] = node;
    }
    return ways;
}

/* A binary heap of nodes, the cheapest first. */
typedef struct {
    const float *costs;
    int *nodes, count;
    int *places; /* of each node in the heap, plus 1; 0 if it is not there */
} heap;

static void put(const heap *self, int node, int place) {
    self->nodes[place] = node;
    self->places[node] = place + 1;
}

/* Adds a node, or moves it up now that it is cheaper. */
static void offer(heap *self, int node) {
    int place = self->places[node] ? self->places[node] - 1 : self->count++;
    for (; place && self->costs[node] < self->costs[self->nodes[(place - 1) / 2]];
         place = (place - 1) / 2)
        put(self, self->nodes[(place - 1) / 2], place);
    put(self, node, place);
}

static int take_cheapest(heap *self) {
    const int cheapest = self->nodes[0], last = self->nodes[--self->count];
    int place = 0;
    while (place < self->count / 2) {
        int child = 2 * place + 1;
        child += child + 1 < self->count &&
                 self->costs[self->nodes[child + 1]] < self->costs[self->nodes[child]];
        if (self->costs[last] <= self->costs[self->nodes[child]])
            break;
        put(self, self->nodes[child], place);
        place = child;
    }
    put(self, last, place);
    self->places[cheapest] = 0;
    return cheapest;
}

void sf_ways_spread(sf_arena *arena, const sf_voxel_graph *graph, const float *tolls,
                    float most_cost, sf_ways ways) {
    const sf_arena_mark mark = arena->top;
    heap waiting = {ways.costs, SF_NEW(arena, int, (size_t)graph->count), 0,
                    SF_ZEROED(arena, int, (size_t)graph->count)};
    /* Starts may be most of the nodes, so they are taken as they come, and not from the heap. */
    for (int start = 0; start < graph->count || waiting.count; start += start < graph->count) {
        const int node = start < graph->count ? start : take_cheapest(&waiting);
        if (ways.costs[node] == INFINITY || waiting.places[node])
            continue;
        sf_step steps[SF_NEIGHBOURS];
        const float own = ways.costs[node];
        for (int i = sf_steps_from(graph, node, steps); i-- > 0;) {
            const int other = steps[i].node;
            const float toll = tolls ? (tolls[node] + tolls[other]) / 2 : 1;
            const float cost = own + toll * steps[i].length;
            if (cost >= ways.costs[other] || cost > most_cost)
                continue;
            ways.costs[other] = cost;
            ways.from[other] = node;
            ways.starts[other] = ways.starts[node];
            offer(&waiting, other);
        }
    }
    arena->top = mark;
}

#include "ducts/voxel_graph.h"

#include "shapes/regions.h"

#include <float.h>
#include <limits.h>
#include <string.h>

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
    /* Nearly as many as an int can count is more than there is memory for. */
    sf_voxel_graph graph = {solid, SF_NEW(arena, sf_node, count > INT_MAX / 2 ? SIZE_MAX : count),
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

/* Nodes that wait to be spread from, in buckets of costs 0.4% wide, which are quicker than a heap.
 * A node that becomes cheaper after its turn waits again, so the costs still come out exact. */
enum { BUCKET_BITS = 8, LEAST_EXPONENT = -10, BUCKETS = 24 << BUCKET_BITS };

/* Each bucket is a ring through a head of its own. The heads come first, and then the nodes. */
typedef struct {
    int before, after; /* both 0 for a node that is not waiting, so bucket 0 stays empty */
} ring_link;

static int bucket_of(float cost) {
    int32_t bits; /* which order as positive floats do */
    memcpy(&bits, &cost, sizeof bits);
    const int least = (FLT_MAX_EXP - 1 + LEAST_EXPONENT) << BUCKET_BITS;
    return sf_clamp((bits >> (FLT_MANT_DIG - 1 - BUCKET_BITS)) - least, 1, BUCKETS - 1);
}

static void leave(ring_link *links, int entry) {
    links[links[entry].before].after = links[entry].after;
    links[links[entry].after].before = links[entry].before;
    links[entry] = (ring_link){0, 0};
}

static void wait_in(ring_link *links, int entry, int bucket) {
    leave(links, entry);
    links[entry] = (ring_link){links[bucket].before, bucket};
    links[links[entry].before].after = links[bucket].before = entry;
}

static void spread_from(const sf_voxel_graph *graph, int node, const float *tolls, float most_cost,
                        sf_ways ways, ring_link *links) {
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
        wait_in(links, BUCKETS + other, bucket_of(cost));
    }
}

void sf_ways_spread(sf_arena *arena, const sf_voxel_graph *graph, const float *tolls,
                    float most_cost, sf_ways ways) {
    const sf_arena_mark mark = arena->top;
    ring_link *links = SF_ZEROED(arena, ring_link, BUCKETS + (size_t)graph->count);
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        links[bucket] = (ring_link){bucket, bucket};
    /* Starts may be most of the nodes, so they are taken as they come, and do not wait. */
    for (int node = 0; node < graph->count; node++)
        if (ways.costs[node] < INFINITY && !links[BUCKETS + node].after)
            spread_from(graph, node, tolls, most_cost, ways, links);
    for (int bucket = 1; bucket < BUCKETS; bucket++)
        for (int entry; (entry = links[bucket].after) != bucket;) {
            leave(links, entry);
            spread_from(graph, entry - BUCKETS, tolls, most_cost, ways, links);
        }
    arena->top = mark;
}

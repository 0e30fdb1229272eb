/* The set voxels of a solid as a graph. Few are set, so only those get memory. */
#ifndef SF_VOXEL_GRAPH_H
#define SF_VOXEL_GRAPH_H

#include "ducts/solid.h"

enum { SF_NEIGHBOURS = 27 /* room for 26, and one that is overwritten */, SF_NO_NODE = -1 };

typedef struct {
    int at[3]; /* u, v and slice */
} sf_node;

/* Nine rows pass through the 3 x 3 x 3 voxels about a node, and each one's nodes are successive. */
typedef struct {
    uint32_t are_set; /* a bit for each of those voxels, in the solid's order */
    int firsts[9];
} sf_surroundings;

typedef struct {
    const sf_solid *solid;
    sf_node *nodes; /* in the order of the solid's voxels */
    sf_surroundings *surroundings;
    int count;
    float lengths[SF_NEIGHBOURS]; /* mm, to each voxel about a node */
} sf_voxel_graph;

typedef struct {
    int node;
    float length; /* mm */
} sf_step;

/* Of the voxels that are not 0 now. */
sf_voxel_graph sf_voxel_graph_create(sf_arena *arena, const sf_solid *solid);

/* Where a node's voxel is in any solid of the same extent. */
static inline size_t sf_node_index(const sf_voxel_graph *graph, int node) {
    const int *at = graph->nodes[node].at;
    return sf_solid_index(graph->solid, at[0], at[1], at[2]);
}

static inline uint8_t *sf_node_voxel(const sf_voxel_graph *graph, int node) {
    return graph->solid->voxels + sf_node_index(graph, node);
}

/* In mm from the first voxel of the scan. */
static inline void sf_node_place(const sf_voxel_graph *graph, int node, float place[3]) {
    for (int axis = 0; axis < 3; axis++)
        place[axis] = (float)graph->nodes[node].at[axis] * graph->solid->spacing[axis];
}

/* To those that share a face, an edge or a corner with it. Returns how many there are. */
int sf_steps_from(const sf_voxel_graph *graph, int node, sf_step steps[SF_NEIGHBOURS]);

/* For each node, the first node of its piece. Only nodes of one kind are joined, and those of kind
 * 0 stay alone. NULL makes all of one kind. */
int *sf_voxel_graph_pieces(sf_arena *arena, const sf_voxel_graph *graph, const uint8_t *kinds);

/* Each node's cheapest way from a start. */
typedef struct {
    float *costs; /* INFINITY if there is none */
    int *from;    /* the node before it, or SF_NO_NODE */
    int *starts;  /* where it began */
} sf_ways;

/* With no start yet. A node is made one by giving it a cost. */
sf_ways sf_ways_create(sf_arena *arena, const sf_voxel_graph *graph);

/* Dijkstra's search. A step costs its length times the mean of its ends' `tolls`, or 1 for NULL. */
void sf_ways_spread(sf_arena *arena, const sf_voxel_graph *graph, const float *tolls,
                    float most_cost, sf_ways ways);

#endif

/* The centreline of each piece of a tree, from its widest end. */
#ifndef SF_CENTRELINE_H
#define SF_CENTRELINE_H

#include "ducts/voxel_graph.h"

enum { SF_NO_POINT = -1 };

typedef struct {
    float at[3]; /* mm */
    int node;    /* the voxel that it was traced through */
    int before;  /* towards the root */
    int after;   /* away from it, along the child that leads furthest */
    int children, branch;
    float length; /* mm of the centreline that it stands for */
    float depth;  /* mm to the outside */
} sf_point;

typedef struct {
    sf_voxel_graph graph;
    int *pieces;      /* sets of nodes; until some are joined, each holds its root */
    int *cells;       /* for each node, the nearest point of its own branch */
    sf_point *points; /* each is listed after the one before it */
    int count, branch_count;
} sf_centreline;

/* Of the voxels that are not 0, after Sato et al.'s TEASAR (2000). */
sf_centreline sf_centreline_trace(sf_arena *arena, const sf_solid *tree);

static inline float sf_distance(const float a[3], const float b[3]) {
    const float x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return sqrtf(x * x + y * y + z * z);
}

/* The next point towards the root if `way` is negative, and otherwise away from it. */
static inline int sf_point_next(const sf_centreline *line, int point, int way) {
    return way < 0 ? line->points[point].before : line->points[point].after;
}

/* The point that is `mm` along from this one, or the last that there is; negative is rootwards. */
int sf_point_along(const sf_centreline *line, int point, float mm);

/* The sum of each point's value over the stretch that lies `from` to `to` mm along from this one. A
 * point that is partly within it counts by that part. */
float sf_stretch_sum(const sf_centreline *line, const float *values, int point, float from,
                     float to);

/* If the point is an end, the way from it into the tree; otherwise 0. */
static inline int sf_point_inward(const sf_point *point) {
    return point->before == SF_NO_POINT ? point->children == 1 : -(point->children == 0);
}

#endif

/* Runs a 3D network over a volume, in blocks that overlap, on the CPU. */
#ifndef SF_BLOCKS_H
#define SF_BLOCKS_H

#include "ducts/denser.h"

/* The voxels low <= i < high along u, v and the slices. */
typedef struct {
    int low[3], high[3];
} sf_extent;

typedef struct {
    sf_extent seen; /* by the network; it may reach past the volume */
    sf_extent kept; /* of its answer */
    int view;
    sf_worker *worker;
} sf_seen_block;

typedef struct {
    sf_part part;
    int inputs; /* channels */
    sf_extent whole;
    int largest[3], margin[3], multiple[3]; /* of what is seen */
    int views;                              /* times that each block is run */
    double ends_at;                         /* the share of the call that is then done */
    void (*fill)(const sf_seen_block *block, float *input, void *shared);
    void (*take)(const sf_seen_block *block, const float *output, void *shared);
    void *shared;
} sf_blocks;

slicefill_status sf_blocks_run(sf_denser *call, const sf_blocks *blocks, slicefill_error *error);

static inline int sf_extent_side(const sf_extent *extent, int axis) {
    return extent->high[axis] - extent->low[axis];
}

static inline size_t sf_extent_voxels(const sf_extent *extent) {
    return (size_t)sf_extent_side(extent, 0) * (size_t)sf_extent_side(extent, 1) *
           (size_t)sf_extent_side(extent, 2);
}

static inline size_t sf_extent_index(const sf_extent *extent, int u, int v, int slice) {
    const size_t row = (size_t)(slice - extent->low[2]) * (size_t)sf_extent_side(extent, 1) +
                       (size_t)(v - extent->low[1]);
    return row * (size_t)sf_extent_side(extent, 0) + (size_t)(u - extent->low[0]);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments name variables
#define SF_EACH_VOXEL(extent, u, v, slice)                                                         \
    for (int slice = (extent).low[2]; slice < (extent).high[2]; slice++)                           \
        for (int v = (extent).low[1]; v < (extent).high[1]; v++)                                   \
            for (int u = (extent).low[0]; u < (extent).high[0]; u++)
// NOLINTEND(bugprone-macro-parentheses)

#endif

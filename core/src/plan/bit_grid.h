/* One label as a bit for each voxel of its extent, for looking at a voxel's neighbours. */
#ifndef SF_BIT_GRID_H
#define SF_BIT_GRID_H

#include "runs/measure.h"

#include <stdbool.h>

/* It has an empty border two voxels wide. */
typedef struct {
    uint8_t *bits;
    size_t stride[3];
    const sf_extent *extent;
} sf_bit_grid;

/* Steps through a label: `for (sf_walk walk = {0}; sf_walk_next(label, &walk);)`. */
typedef struct {
    int at[3];
    size_t runs_begun;
    int left; /* voxels in this run after this one */
} sf_walk;

static inline bool sf_walk_next(const sf_label_runs *label, sf_walk *walk) {
    if (walk->left) {
        walk->left--;
        walk->at[label->along]++;
        return true;
    }
    if (walk->runs_begun == label->count)
        return false;
    const sf_run *run = &label->runs[walk->runs_begun];
    *walk = (sf_walk){{run->at[0], run->at[1], run->at[2]}, walk->runs_begun + 1, run->length - 1};
    return true;
}

static inline size_t sf_bit_index(const sf_bit_grid *grid, const int at[3]) {
    size_t index = 0;
    for (int axis = 0; axis < 3; axis++)
        index += (size_t)(at[axis] - grid->extent->low[axis] + 2) * grid->stride[axis];
    return index;
}

static inline bool sf_bit(const sf_bit_grid *grid, size_t index) {
    return grid->bits[index / 8] >> index % 8 & 1;
}

sf_bit_grid sf_bit_grid_create(sf_arena *arena, const sf_label_runs *label,
                               const sf_extent *extent);

#endif

/* A drawn plane holds flat patches of the label: 2 x 2 voxels with nothing on one side. A slice
 * that merely cuts other planes holds only lines. */
#include "plan/crossing.h"

#include "base/volume.h"

/* The label as one bit for each voxel of its extent, with an empty border. */
typedef struct {
    uint8_t *bits;
    size_t stride[3];
    const sf_extent *extent;
} bit_grid;

static size_t index_of(const bit_grid *grid, const uint16_t at[3]) {
    size_t index = 0;
    for (int axis = 0; axis < 3; axis++)
        index += (size_t)(at[axis] - grid->extent->low[axis] + 1) * grid->stride[axis];
    return index;
}

static bool holds(const bit_grid *grid, size_t index) {
    return grid->bits[index / 8] >> index % 8 & 1;
}

static bit_grid grid_create(sf_arena *arena, const sf_label_runs *label, const sf_extent *extent) {
    bit_grid grid = {.extent = extent};
    size_t count = 1;
    for (int axis = 0; axis < 3; axis++) {
        grid.stride[axis] = count;
        count *= (size_t)(extent->high[axis] - extent->low[axis] + 2);
    }
    grid.bits = SF_ZEROED(arena, uint8_t, count / 8 + 1);
    for (const sf_run *run = label->runs; run < label->runs + label->count; run++)
        for (size_t n = 0, index = index_of(&grid, run->at); n < run->length; n++) {
            grid.bits[index / 8] |= (uint8_t)(1 << index % 8);
            index += grid.stride[label->along];
        }
    return grid;
}

static bool starts_flat_patch(const bit_grid *grid, size_t index, int axis) {
    size_t u = grid->stride[sf_u_axis(axis)], v = grid->stride[sf_v_axis(axis)];
    if (!holds(grid, index + u) || !holds(grid, index + v) || !holds(grid, index + u + v))
        return false;
    for (int side = 0; side < 2; side++) {
        size_t beside = side ? index + grid->stride[axis] : index - grid->stride[axis];
        int touching = holds(grid, beside) + holds(grid, beside + u) + holds(grid, beside + v) +
                       holds(grid, beside + u + v);
        if (touching < 4)
            return true;
    }
    return false;
}

/* The number of planes, or -1 if three lie side by side: that is the wall of a finished shape. */
static int mark_planes(sf_arena *arena, const bit_grid *grid, const sf_label_runs *label,
                       const sf_profile *profile, int axis, bool *planes) {
    int64_t *patches = SF_ZEROED(arena, int64_t, (size_t)(profile->end - profile->first));
    for (const sf_run *run = label->runs; run < label->runs + label->count; run++)
        for (int n = 0; n < run->length; n++) {
            size_t index = index_of(grid, run->at) + (size_t)n * grid->stride[label->along];
            int slice = run->at[axis] + (axis == label->along ? n : 0);
            patches[slice - profile->first] += starts_flat_patch(grid, index, axis);
        }
    int count = 0;
    for (int i = 0, in_a_row = 0; i < profile->end - profile->first; i++) {
        planes[i] = patches[i] && 6 * patches[i] >= profile->area[i];
        in_a_row = planes[i] ? in_a_row + 1 : 0;
        if (in_a_row == 3)
            return -1;
        count += planes[i];
    }
    return count;
}

bool sf_find_crossing_planes(sf_arena *arena, const sf_label_runs *label, const sf_extent *extent,
                             const sf_profile profiles[3], bool *planes[3]) {
    const bit_grid grid = grid_create(arena, label, extent);
    for (int axis = 0; axis < 3; axis++) {
        planes[axis] = SF_NEW(arena, bool, (size_t)(extent->high[axis] - extent->low[axis]));
        if (mark_planes(arena, &grid, label, &profiles[axis], axis, planes[axis]) < 0)
            return false;
    }
    /* Voxels by the set of axes whose planes hold them. */
    int64_t held_by[8] = {0};
    for (const sf_run *run = label->runs; run < label->runs + label->count; run++)
        for (int n = 0; n < run->length; n++) {
            int axes = 0;
            for (int axis = 0; axis < 3; axis++) {
                int slice = run->at[axis] + (axis == label->along ? n : 0);
                axes |= planes[axis][slice - extent->low[axis]] << axis;
            }
            held_by[axes]++;
        }
    int needed = 0;
    for (int axis = 0; axis < 3; axis++) {
        needed += held_by[1 << axis] > 0;
        for (int i = 0; !held_by[1 << axis] && i < extent->high[axis] - extent->low[axis]; i++)
            planes[axis][i] = false;
    }
    /* The tips of a structure can be too small to show as planes. */
    return needed > 1 && 50 * held_by[0] <= extent->voxels;
}

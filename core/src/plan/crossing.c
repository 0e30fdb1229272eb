/* A drawn plane holds flat patches of the label: 2 x 2 voxels that are bare on one side. A slice
 * that merely cuts other planes holds only lines. */
#include "plan/crossing.h"

#include "base/volume.h"

#include <string.h>

static size_t slice_count(const sf_profile *profile) {
    return (size_t)(profile->end - profile->first);
}

static int count_patch(const sf_bit_grid *grid, size_t index, int axis) {
    const size_t u = grid->stride[sf_u_axis(axis)], v = grid->stride[sf_v_axis(axis)];
    return sf_bit(grid, index) + sf_bit(grid, index + u) + sf_bit(grid, index + v) +
           sf_bit(grid, index + u + v);
}

/* False if three planes lie side by side: that is the wall of a finished shape. */
static bool mark_planes(sf_arena *arena, const sf_label_runs *label, const sf_bit_grid *grid,
                        const sf_profile *profile, int axis, bool *planes) {
    int64_t *patches = SF_ZEROED(arena, int64_t, slice_count(profile));
    for (sf_walk walk = {0}; sf_walk_next(label, &walk);) {
        const size_t index = sf_bit_index(grid, walk.at);
        patches[walk.at[axis] - profile->first] +=
            count_patch(grid, index, axis) == 4 &&
            (count_patch(grid, index - grid->stride[axis], axis) < 4 ||
             count_patch(grid, index + grid->stride[axis], axis) < 4);
    }
    for (size_t i = 0, in_a_row = 0; i < slice_count(profile); i++) {
        planes[i] = patches[i] && 6 * patches[i] >= profile->area[i];
        in_a_row = planes[i] ? in_a_row + 1 : 0;
        if (in_a_row == 3)
            return false;
    }
    return true;
}

/* A bit for each axis across which the voxel is on a plane. */
static int holding_axes(const int at[3], const sf_profile profiles[3], bool *const planes[3]) {
    int axes = 0;
    for (int axis = 0; axis < 3; axis++)
        axes |= planes[axis][at[axis] - profiles[axis].first] << axis;
    return axes;
}

/* The walls of a finished tube or box are all at its outside. */
static bool has_inner_plane(const sf_profile profiles[3], bool *const planes[3]) {
    for (int axis = 0; axis < 3; axis++)
        for (size_t i = 2; i + 2 < slice_count(&profiles[axis]); i++)
            if (planes[axis][i])
                return true;
    return false;
}

bool sf_find_crossing_planes(sf_arena *arena, const sf_label_runs *label, const sf_bit_grid *grid,
                             const sf_profile profiles[3], bool *const planes[3]) {
    for (int axis = 2; axis >= 0; axis--)
        if (!mark_planes(arena, label, grid, &profiles[axis], axis, planes[axis]))
            return false;
    int64_t held_by[8] = {0};
    for (sf_walk walk = {0}; sf_walk_next(label, &walk);)
        held_by[holding_axes(walk.at, profiles, planes)]++;
    int needed = 0;
    for (int axis = 0; axis < 3; axis++)
        if (held_by[1 << axis])
            needed++;
        else
            memset(planes[axis], 0, slice_count(&profiles[axis]));
    /* The tips of a structure can be too small to show as planes. */
    const int64_t voxels = grid->extent->voxels, least_voxels = 32;
    return needed > 1 && has_inner_plane(profiles, planes) && voxels >= least_voxels &&
           8 * held_by[0] <= voxels;
}

void sf_adopt_stray_voxels(sf_arena *arena, const sf_label_runs *label,
                           const sf_profile profiles[3], bool *const planes[3]) {
    bool *found[3], in_use[3];
    for (int axis = 0; axis < 3; axis++) {
        const size_t count = slice_count(&profiles[axis]);
        found[axis] = memcpy(SF_NEW(arena, bool, count), planes[axis], count);
        in_use[axis] = memchr(planes[axis], true, count);
    }
    const bool any_in_use = in_use[0] || in_use[1] || in_use[2];
    for (sf_walk walk = {0}; sf_walk_next(label, &walk);) {
        if (holding_axes(walk.at, profiles, found))
            continue;
        int64_t areas[3], least = INT64_MAX;
        for (int axis = 0; axis < 3; axis++) {
            areas[axis] = in_use[axis] || !any_in_use
                              ? sf_profile_area(&profiles[axis], walk.at[axis])
                              : INT64_MAX;
            least = areas[axis] < least ? areas[axis] : least;
        }
        for (int axis = 0; axis < 3; axis++)
            planes[axis][walk.at[axis] - profiles[axis].first] |= areas[axis] == least;
    }
}

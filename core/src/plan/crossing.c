/* Two ways to find the planes. Across two axes, neighbours along one of them can only both be drawn
 * on a plane across the other; that is exact, however thin the structure. Where there are three
 * axes or adjacent planes, a plane is known by its flat patches: 2 x 2 voxels, bare on one side. A
 * slice that merely cuts other planes holds only lines. */
#include "plan/crossing.h"

#include "base/volume.h"

#include <math.h>
#include <string.h>

/* Tips, and contours one pixel wide, do not show as planes. This share of them is allowed: more by
 * the exact way, which a finished structure cannot pass. */
static const double LOOSE_BY_NEIGHBOURS = 0.25, LOOSE_BY_PATCHES = 0.125;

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

/* Whether the planes of at least two axes are needed, and leave at most a share `most_loose` of the
 * voxels. It drops those of an axis that adds nothing. */
static bool explain_label(const sf_label_runs *label, const sf_bit_grid *grid,
                          const sf_profile profiles[3], double most_loose, bool *const planes[3]) {
    int64_t held_by[8] = {0};
    for (sf_walk walk = {0}; sf_walk_next(label, &walk);)
        held_by[holding_axes(walk.at, profiles, planes)]++;
    int needed = 0;
    for (int axis = 0; axis < 3; axis++)
        if (held_by[1 << axis])
            needed++;
        else
            memset(planes[axis], 0, slice_count(&profiles[axis]));
    const int64_t voxels = grid->extent->voxels, least_voxels = 32;
    return needed > 1 && has_inner_plane(profiles, planes) && voxels >= least_voxels &&
           (double)held_by[0] <= most_loose * (double)voxels;
}

/* Marks the slices across `axis` that hold neighbours along `other`. False if two are adjacent. */
static bool mark_linked_slices(const sf_label_runs *label, const sf_bit_grid *grid,
                               const sf_profile *profile, int axis, int other, bool *planes) {
    const int last = (int)slice_count(profile) - 1;
    for (sf_walk walk = {0}; sf_walk_next(label, &walk);) {
        const int i = walk.at[axis] - profile->first;
        if (planes[i] || !sf_bit(grid, sf_bit_index(grid, walk.at) + grid->stride[other]))
            continue;
        if ((i > 0 && planes[i - 1]) || (i < last && planes[i + 1]))
            return false;
        planes[i] = true;
    }
    return true;
}

bool sf_runs_through_three_slices(const sf_label_runs *label, const sf_bit_grid *grid, int axis) {
    for (sf_walk walk = {0}; sf_walk_next(label, &walk);) {
        const size_t index = sf_bit_index(grid, walk.at);
        if (sf_bit(grid, index - grid->stride[axis]) && sf_bit(grid, index + grid->stride[axis]))
            return true;
    }
    return false;
}

bool sf_find_planes_across_two_axes(const sf_label_runs *label, const sf_bit_grid *grid,
                                    const sf_profile profiles[3], bool *const planes[3]) {
    for (int unused = 0; unused < 3; unused++) {
        const int a = sf_u_axis(unused), b = sf_v_axis(unused);
        for (int axis = 0; axis < 3; axis++)
            memset(planes[axis], 0, slice_count(&profiles[axis]));
        if (mark_linked_slices(label, grid, &profiles[a], a, b, planes[a]) &&
            mark_linked_slices(label, grid, &profiles[b], b, a, planes[b]) &&
            explain_label(label, grid, profiles, LOOSE_BY_NEIGHBOURS, planes))
            return true;
    }
    return false;
}

bool sf_find_planes_by_patches(sf_arena *arena, const sf_label_runs *label, const sf_bit_grid *grid,
                               const sf_profile profiles[3], bool *const planes[3]) {
    for (int axis = 2; axis >= 0; axis--)
        if (!mark_planes(arena, label, grid, &profiles[axis], axis, planes[axis]))
            return false;
    return explain_label(label, grid, profiles, LOOSE_BY_PATCHES, planes);
}

void sf_adopt_stray_voxels(sf_arena *arena, const sf_label_runs *label,
                           const sf_profile profiles[3], bool *const planes[3]) {
    bool *found[3];
    double habit[3]; /* how much each axis is drawn across */
    for (int axis = 0; axis < 3; axis++) {
        const size_t count = slice_count(&profiles[axis]);
        found[axis] = memcpy(SF_NEW(arena, bool, count), planes[axis], count);
        habit[axis] = 1e-9;
        for (size_t i = 0; i < count; i++)
            habit[axis] += planes[axis][i];
    }
    for (sf_walk walk = {0}; sf_walk_next(label, &walk);) {
        if (holding_axes(walk.at, profiles, found))
            continue;
        double costs[3], least = INFINITY;
        for (int axis = 0; axis < 3; axis++) {
            costs[axis] = (double)sf_profile_area(&profiles[axis], walk.at[axis]) /
                          (habit[axis] * habit[axis]);
            least = fmin(least, costs[axis]);
        }
        for (int axis = 0; axis < 3; axis++)
            planes[axis][walk.at[axis] - profiles[axis].first] |= costs[axis] == least;
    }
}

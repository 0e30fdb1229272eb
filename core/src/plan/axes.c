#include "plan/axes.h"

#include "base/numeric.h"
#include "base/volume.h"

static const double CLEARLY_THICKER = 1.4;

static bool finds_gap(const sf_profile *profile, const bool *listed) {
    for (int slice = profile->first, last = -1; slice < profile->end; slice++)
        if (sf_profile_area(profile, slice) && (!listed || listed[slice])) {
            if (last >= 0 && slice - last > 1)
                return true;
            last = slice;
        }
    return false;
}

static int64_t count_repeated(const sf_profile *profile) {
    int64_t voxels = 0;
    for (int i = 1; i < profile->end - profile->first; i++)
        if (profile->area[i] == profile->area[i - 1] &&
            profile->checksum[i] == profile->checksum[i - 1])
            voxels += profile->area[i];
    return voxels;
}

int sf_longest_stretch(const sf_profile *profile, bool present) {
    int longest = 0;
    for (int i = 0, length = 0; i < profile->end - profile->first; i++) {
        length = (profile->area[i] > 0) == present ? length + 1 : 0;
        longest = sf_max(longest, length);
    }
    return longest;
}

bool sf_is_solid(const sf_axes *axes, int axis) {
    const int64_t repeated = axes->repeated[axis];
    return 3 * (axes->pairs[axis] - repeated) > axes->extent->voxels - repeated;
}

/* Slices were drawn across the axis along which the fewest voxels touch. Ties go to one with a gap,
 * then to the thickest slices, then to the last axis. */
static bool ranks_before(const sf_axes *axes, int a, int b) {
    if (axes->pairs[a] != axes->pairs[b])
        return axes->pairs[a] < axes->pairs[b];
    if (axes->has_gap[a] != axes->has_gap[b])
        return axes->has_gap[a];
    return axes->spacing[a] != axes->spacing[b] ? axes->spacing[a] > axes->spacing[b] : a > b;
}

static bool looks_stroked(const sf_axes *axes, int axis) {
    const sf_profile *profile = &axes->profiles[axis];
    return axes->repeated[axis] && !sf_is_solid(axes, axis) &&
           sf_longest_stretch(profile, true) <= sf_longest_stretch(profile, false) + 1;
}

/* Thick strokes touch along their axis as much as a solid does, so they are looked for apart. */
static void promote_strokes(sf_axes *axes) {
    if (4 * axes->pairs[axes->ranked[0]] < axes->extent->voxels)
        return;
    int best = -1;
    for (int rank = 0; rank < 3; rank++)
        if (looks_stroked(axes, axes->ranked[rank]) && best < 0)
            best = rank;
    axes->is_stroked = best >= 0;
    for (int rank = best; rank > 0; rank--) {
        const int axis = axes->ranked[rank];
        axes->ranked[rank] = axes->ranked[rank - 1];
        axes->ranked[rank - 1] = axis;
    }
}

sf_axes sf_axes_measure(sf_arena *arena, const sf_label_runs *label, const sf_extent *extent,
                        const double spacing[3], const bool *listed) {
    sf_axes axes = {.extent = extent, .spacing = spacing};
    for (int axis = 0; axis < 3; axis++) {
        axes.profiles[axis] = sf_profile_of(arena, label, extent, axis);
        axes.pairs[axis] = sf_neighbour_pairs(label, axis);
        axes.repeated[axis] = count_repeated(&axes.profiles[axis]);
        axes.has_gap[axis] = finds_gap(&axes.profiles[axis], listed);
    }
    for (int axis = 0; axis < 3; axis++)
        axes.ranked[ranks_before(&axes, sf_u_axis(axis), axis) +
                    ranks_before(&axes, sf_v_axis(axis), axis)] = axis;
    promote_strokes(&axes);
    return axes;
}

bool sf_is_sparse(const sf_axes *axes, int axis) {
    const sf_profile *profile = &axes->profiles[axis];
    if (axes->is_stroked && axis == axes->ranked[0])
        return true;
    for (int slice = profile->first, thickness = 0; slice <= profile->end; slice++) {
        const bool present = sf_profile_area(profile, slice);
        if (!present && thickness && thickness <= 3)
            return true;
        thickness = present ? thickness + 1 : 0;
    }
    return 4 * axes->pairs[axis] < axes->extent->voxels;
}

static bool is_clearly_thickest(const sf_axes *axes, int axis) {
    const double *spacing = axes->spacing;
    return spacing[axis] >
           CLEARLY_THICKER * fmax(spacing[sf_u_axis(axis)], spacing[sf_v_axis(axis)]);
}

int sf_scan_axis(const sf_axes *axes) {
    return is_clearly_thickest(axes, 0) ? 0 : is_clearly_thickest(axes, 1) ? 1 : 2;
}

static bool has_blunt_ends(const sf_axes *axes, int axis) {
    const sf_profile *profile = &axes->profiles[axis];
    const int64_t length = profile->end - profile->first, voxels = axes->extent->voxels;
    return 10 * profile->area[0] * length >= 9 * voxels &&
           10 * profile->area[length - 1] * length >= 9 * voxels;
}

/* A gap is anatomy if it lies between two things on the same few slices, or runs along slices that
 * are clearly the thickest, or along z in a label that starts and stops bluntly on z, as a slit in
 * a stent does. */
bool sf_may_hide_slices(const sf_axes *axes, int axis) {
    const int in_plane[2] = {sf_u_axis(axis), sf_v_axis(axis)};
    for (int i = 0; i < 2; i++)
        if (axes->extent->high[in_plane[i]] - axes->extent->low[in_plane[i]] < 3 ||
            is_clearly_thickest(axes, in_plane[i]))
            return false;
    return axis == 2 || !has_blunt_ends(axes, 2) ||
           (has_blunt_ends(axes, axis) && sf_longest_stretch(&axes->profiles[axis], false) == 1);
}

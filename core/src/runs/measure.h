/* Measures of one label, taken from its runs. None depends on the axis that the runs follow. */
#ifndef SF_MEASURE_H
#define SF_MEASURE_H

#include "runs/runs.h"

/* low <= coordinate < high. */
typedef struct {
    int low[3], high[3];
    int64_t voxels;
} sf_extent;

/* Slices first <= slice < end of one axis; the arrays start at `first`. */
typedef struct {
    int first, end;
    int64_t *area;
    uint64_t *checksum; /* stored in reports, so its definition must not change */
} sf_profile;

static inline int sf_run_end(const sf_label_runs *label, const sf_run *run, int axis) {
    return run->at[axis] + (axis == label->along ? run->length : 1);
}

sf_extent sf_extent_of(const sf_label_runs *label);
sf_profile sf_profile_of(sf_arena *arena, const sf_label_runs *label, const sf_extent *extent,
                         int axis);

static inline int64_t sf_profile_area(const sf_profile *profile, int slice) {
    return slice >= profile->first && slice < profile->end ? profile->area[slice - profile->first]
                                                           : 0;
}
static inline uint64_t sf_profile_checksum(const sf_profile *profile, int slice) {
    return sf_profile_area(profile, slice) ? profile->checksum[slice - profile->first] : 0;
}

/* Voxels in both; their runs must follow the same axis. */
int64_t sf_shared_voxels(const sf_label_runs *a, const sf_label_runs *b);

/* Pairs of the label's voxels that are neighbours along the axis. */
int64_t sf_neighbour_pairs(const sf_label_runs *label, int axis);

#endif

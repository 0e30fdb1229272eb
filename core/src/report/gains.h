/* What the gaps of one stack gained in a run, by gap and by slice. */
#ifndef SF_GAINS_H
#define SF_GAINS_H

#include "plan/plan.h"

typedef struct {
    int gaps; /* that were filled, and hide the slice */
    int64_t voxels;
    bool has_doubt;
    sf_doubt doubt; /* of them together */
} sf_slice_gain;

typedef struct {
    int first, end; /* slices */
    sf_slice_gain *slices;
    int64_t *by_gap; /* voxels; gaps that overlap share a slice's by the sizes of their contours */
} sf_gains;

/* The profiles are those of the label as it was drawn, and as it came out. */
sf_gains sf_gains_of(sf_arena *arena, const slicefill_plan *plan, size_t first_gap, int gap_count,
                     const sf_profile *drawn, const sf_profile *filled);

/* A filled gap has a share in each slice that it hides, but a tip only in those that it got to. */
bool sf_gap_reaches(const sf_gains *gains, const slicefill_gap *gap, const sf_gap_place *place,
                    int slice);

#endif

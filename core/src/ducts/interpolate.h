/* Generates slices. The network's input is defined in slicefill_train/ducts/interpolator.py. */
#ifndef SF_INTERPOLATE_H
#define SF_INTERPOLATE_H

#include "ducts/denser.h"

typedef struct {
    int slice;                     /* on the denser grid */
    int nearer, farther;           /* the real slices around it, on the scan's */
    int past_nearer, past_farther; /* the next ones outwards, which may lie past its ends */
    float share;                   /* of the way from nearer to farther */
} sf_generated;

/* Counts the generated slices alone: those after real slice k start at k * (factor - 1). */
sf_generated sf_generated_at(const sf_denser *call, int index);

/* Sets two channels, from `first`, that both networks take: where a slice lies in its gap, and how
 * far apart the real slices are. */
void sf_describe_gap(float share, const double spacing[3], size_t pixels, float *first,
                     int channels);

/* The slab's generated slices in nominal HU, within the scan's range. */
slicefill_status sf_interpolate(const sf_slab *slab, sf_tensor *slices);

#endif

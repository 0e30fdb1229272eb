/* How well the hidden slices of one gap agree with the truth. docs/evaluate.md has the terms. */
#ifndef SF_AGREEMENT_H
#define SF_AGREEMENT_H

#include "shapes/plane.h"
#include "slicefill.h"

typedef struct {
    const sf_mask *truth, *filled; /* every slice from one drawn slice to the other */
    int count;
    float pixel[2], slice_spacing, tolerance; /* mm */
} sf_gap_masks;

slicefill_metrics sf_agreement(sf_arena *arena, const sf_gap_masks *gap);

#endif

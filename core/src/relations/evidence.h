/* What the drawing says about two structures (docs/planning.md). */
#ifndef SF_EVIDENCE_H
#define SF_EVIDENCE_H

#include "relations/structure.h"

enum { SF_ABUTTING_REACH = 2 }; /* pixels, so a seam of one may lie between two that abut */

/* The slices first <= slice < end that lie within both. */
typedef struct {
    int first, end;
} sf_slice_range;

sf_slice_range sf_common_slices(const sf_structure *a, const sf_structure *b);

bool sf_is_drawn_inside(const sf_structure *inner, const sf_structure *outer);
bool sf_are_drawn_abutting(const sf_structure *a, const sf_structure *b);

#endif

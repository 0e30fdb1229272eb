/* Holes that run through a gap. They are interpolated as shapes of their own and cut out
 * afterwards, so that a ring stays whole even when its two walls do not overlap. */
#ifndef SF_HOLES_H
#define SF_HOLES_H

#include "shapes/plane.h"

/* Finds the holes of each contour that overlap a hole of the other, as `holes`, and the contours
 * with those filled in, as `solids`. Returns false, and sets neither, if there are none. */
bool sf_holes_find(sf_arena *arena, const sf_mask drawn[2], sf_mask solids[2], sf_mask holes[2]);

/* Takes the holes out of the solid's scores, but leaves its outermost pixels as a wall. */
void sf_holes_cut(sf_arena *arena, sf_field solid, sf_field holes);

#endif

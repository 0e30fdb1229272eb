/* Carries a drawn contour to a hidden slice along the image: each pixel asks the pixels around it
 * on the drawn slice, and trusts those whose surroundings look like its own. */
#ifndef SF_DEEP_CARRY_H
#define SF_DEEP_CARRY_H

#include "base/arena.h"
#include "methods/deep/feature_pixel.h"

/* All planes have `width` x `height` pixels, and answers are good SF_CARRY_BORDER from the edges.
 * `votes` / `weights` is the carried value. */
void sf_carry(sf_arena *arena, const float *hidden, const float *drawn, const float *values,
              int width, int height, float *votes, float *weights);

#endif

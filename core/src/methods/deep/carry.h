/* Carries a drawn contour to a hidden slice along the image: each pixel asks the pixels around it
 * on the drawn slice, and trusts those whose surroundings look like its own. */
#ifndef SF_DEEP_CARRY_H
#define SF_DEEP_CARRY_H

#include "base/arena.h"
#include "device/feature_pixel.h"

#include <stddef.h>

enum { SF_CARRY_ROWS = 8 };

typedef struct {
    const float *images[2], *values[2]; /* of the two drawn slices; values from sf_carry_values */
    const float *hidden;
    float *carried[3]; /* from each side, and from both */
} sf_carry_planes;

void sf_carry_values(const float *contour, size_t count, float *values);

/* All planes have `width` x `height` pixels. Answers come for those that are not within
 * SF_CARRY_BORDER of an edge, whose rows and columns must be multiples of SF_CARRY_ROWS. */
void sf_carry(const sf_carry_planes *planes, int width, int height);

/* The same, from the contours' distances and into scratch memory. */
sf_carry_planes sf_carry_contours(sf_arena *arena, float *const images[2], float *const contours[2],
                                  const float *hidden, int width, int height);

#endif

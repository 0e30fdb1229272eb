#ifndef SF_DISTANCE_H
#define SF_DISTANCE_H

#include "shapes/plane.h"

/* Stands for the distance to a mask that is empty. */
#define SF_FAR 1e6f

/* Exact Euclidean distance from each pixel of `box` to the nearest centre of a pixel of the other
 * kind, negative inside, in linear time. `box` must cover the mask's own. `pixel` is the size of a
 * pixel along u and v. */
sf_field sf_signed_distance(sf_arena *arena, sf_mask mask, sf_box box, const float pixel[2]);

/* Distance to the outline, which runs between the pixels; negative inside. */
sf_field sf_outline_distance(sf_arena *arena, sf_mask mask, sf_box box, const float pixel[2]);

#endif

/* Tells edits from what a planning system does to every contour that passes through it: it rounds
 * the points, and drops or moves some, which flips pixels here and there along the border. */
#ifndef SF_OUTLINE_NOISE_H
#define SF_OUTLINE_NOISE_H

#include "record/voxel_set.h"

/* The voxels in which the two differ, without the regions that differ only by such noise. */
sf_voxel_set sf_edits_among_noise(sf_arena *arena, sf_voxel_set before, sf_voxel_set now);

#endif

#ifndef SF_TILT_H
#define SF_TILT_H

#include "plan/bit_grid.h"

/* If the label lies on parallel planes that are tilted against the slices across `axis`, their
 * angle in degrees; otherwise 0. `pairs` counts its neighbouring voxels along that axis. */
double sf_find_tilt(sf_arena *arena, const sf_label_runs *label, const sf_bit_grid *grid, int axis,
                    int64_t pairs, const double spacing[3]);

#endif

/* Labels that are drawn across two or three axes. `planes[axis]` has a flag for each slice of the
 * profile of that axis. */
#ifndef SF_CROSSING_H
#define SF_CROSSING_H

#include "plan/bit_grid.h"

/* Whether the label is made of crossing planes. Both change `planes` either way. */
bool sf_find_planes_across_two_axes(const sf_label_runs *label, const sf_bit_grid *grid,
                                    const sf_profile profiles[3], bool *const planes[3]);
bool sf_find_planes_by_patches(sf_arena *arena, const sf_label_runs *label, const sf_bit_grid *grid,
                               const sf_profile profiles[3], bool *const planes[3]);

/* Gives each voxel that is on no plane one: a small slice, across an axis that has many. */
void sf_adopt_stray_voxels(sf_arena *arena, const sf_label_runs *label,
                           const sf_profile profiles[3], bool *const planes[3]);

/* Whether three of its voxels lie in a row along the axis. */
bool sf_runs_through_three_slices(const sf_label_runs *label, const sf_bit_grid *grid, int axis);

#endif

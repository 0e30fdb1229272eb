#ifndef SF_CROSSING_H
#define SF_CROSSING_H

#include "plan/measure.h"

#include <stdbool.h>

/* Whether the label is made of slices drawn across two or three axes. If so, `planes[axis]` has a
 * flag for each slice of the extent. */
bool sf_find_crossing_planes(sf_arena *arena, const sf_label_runs *label, const sf_extent *extent,
                             const sf_profile profiles[3], bool *planes[3]);

#endif

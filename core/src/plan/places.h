/* Where slices lie along an axis on which they are unevenly spaced. A place is counted in units of
 * that axis's spacing, and an even axis has NULL for its places. */
#ifndef SF_PLACES_H
#define SF_PLACES_H

#include "runs/runs.h"

/* Checks the options' slice_positions, and sets places that the caller frees, also on failure. */
slicefill_status sf_places_read(const slicefill_options *options, const int64_t size[3],
                                double *places[3], slicefill_error *error);

/* By how many voxels of the usual size a label's volume exceeds its count of voxels. */
double sf_places_excess(double *const places[3], const int64_t size[3], const sf_label_runs *label);

#endif

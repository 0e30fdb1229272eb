/* What a person would have drawn of finished contours. */
#ifndef THINNING_H
#define THINNING_H

#include "support/voxels.h"

/* Each unbroken stretch of a label, of three slices or more, keeps its first slice, its last, and
 * evenly spaced ones at most `every` apart. Those are copied to `drawn`, which is gapless and of
 * the truth's size and type. Labels that are not among the `chosen` int64_t are left out, unless
 * none is chosen. Returns the slicefill_gap between the kept slices, by label and slice. */
GArray *thin_labels(const slicefill_volume *truth, int axis, int every, const GArray *chosen,
                    const slicefill_volume *drawn);

#endif

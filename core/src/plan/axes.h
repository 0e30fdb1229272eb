/* Which axis a label was drawn across, from its shape (docs/planning.md). */
#ifndef SF_AXES_H
#define SF_AXES_H

#include "runs/measure.h"

#include <stdbool.h>

typedef struct {
    const sf_extent *extent;
    const double *spacing;
    sf_profile profiles[3];
    int64_t pairs[3];    /* of voxels that are neighbours along the axis */
    int64_t repeated[3]; /* voxels on slices that are copies of the one before */
    bool has_gap[3];     /* a slice without the label lies between two with it */
    int ranked[3];       /* the likeliest first */
    bool is_stroked;     /* the first was drawn with strokes several slices thick */
} sf_axes;

/* With `listed`, a flag for each slice, no other slice counts when looking for gaps. */
sf_axes sf_axes_measure(sf_arena *arena, const sf_label_runs *label, const sf_extent *extent,
                        const double spacing[3], const bool *listed);

/* Most of it is finished across the axis: its slices touch, and not only as those of a stroke do.
 */
bool sf_is_solid(const sf_axes *axes, int axis);

/* Some of it stands at most three slices thick, or in strokes, as what is drawn slice by slice
 * does. */
bool sf_is_sparse(const sf_axes *axes, int axis);

/* Whether empty slices across the axis, in a finished label, may be ones that someone forgot. */
bool sf_may_hide_slices(const sf_axes *axes, int axis);

/* The one across which the scan was most likely taken: that of clearly the thickest slices, or z.
 */
int sf_scan_axis(const sf_axes *axes);

/* The longest stretch of slices that hold the label, or that lack it. */
int sf_longest_stretch(const sf_profile *profile, bool present);

#endif

/* The segmenter's input and output, as slicefill_train/ducts/segmenter.py defines them. */
#ifndef SF_SEGMENTER_H
#define SF_SEGMENTER_H

#include <stddef.h>

enum {
    SF_SLICE_BEFORE,
    SF_SLICE_ITSELF,
    SF_SLICE_AFTER,
    SF_SLICE_OUTER_BEFORE,
    SF_SLICE_OUTER_AFTER,
    SF_SLICES_SEEN,
    SF_IS_GENERATED = SF_SLICES_SEEN, /* this and the next two are constant over a slice */
    SF_SEGMENTER_CHANNELS = SF_IS_GENERATED + 3
};
enum { SF_DUCT_LOGIT, SF_VESSEL_LOGIT, SF_LIVER_LOGIT, SF_LOGITS };
enum { SF_SEGMENTER_UNIT = 100 }; /* HU */

/* In real slices, from a real slice to the one in that channel. */
static inline int sf_segmenter_offset(int channel) {
    return (const int[SF_SLICES_SEEN]){-1, 0, 1, -2, 2}[channel];
}

/* Sets the constant channels. `share` is of the way from the nearer real slice, so 0 for that one.
 */
void sf_segmenter_describe(float share, const double spacing[3], size_t pixels, float *input);

#endif

/* Successive slices of one label, which a row of pictures shows. */
#ifndef SPAN_H
#define SPAN_H

#include "support/voxels.h"

typedef struct {
    int64_t label;
    int axis, low, high;
    voxel_box box; /* to zoom to */
    bool has_mark;
    int mark[3]; /* a voxel to point out */
} slice_span;

enum { MOST_SAMPLED_SLICES = 5 };

/* Its two ends, and slices spread between them, the mark's among them. Returns their number. */
static inline int span_sample(const slice_span *span, int slices[MOST_SAMPLED_SLICES]) {
    const int length = span->high - span->low, count = MIN(length + 1, MOST_SAMPLED_SLICES);
    const int marked = span->mark[span->axis];
    int nearest = 1;
    for (int n = 0; n < count; n++) {
        slices[n] = span->low + (n ? (2 * n * length + count - 1) / (2 * (count - 1)) : 0);
        if (n > 1 && n < count - 1 && ABS(slices[n] - marked) < ABS(slices[nearest] - marked))
            nearest = n;
    }
    if (span->has_mark && marked > span->low && marked < span->high)
        slices[nearest] = marked;
    return count;
}

#endif

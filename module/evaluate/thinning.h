/* What a person would have drawn of finished contours. */
#ifndef THINNING_H
#define THINNING_H

#include "support/voxels.h"

typedef struct {
    int axis, every;
    bool omits_tips;
    const GArray *chosen; /* of int64_t: the labels to keep; all if it is empty */
} thinning_rule;

typedef struct {
    int64_t label;
    int slices, kept;
    int64_t voxels;
    int64_t filled,
        shared;       /* set by thinning_count: a fill's voxels, and the true ones among them */
    uint8_t states[]; /* by slice */
} thinned_label;

typedef struct thinning {
    GArray *gaps;         /* of slicefill_gap, between the kept slices, by label and slice */
    GPtrArray *labels;    /* of thinned_label, in order; only those with a kept slice */
    GHashTable *by_label; /* owns them */
    const slicefill_volume *truth;
    int axis;
} thinning;

/* Each unbroken stretch of a label, of three slices or more, keeps its first slice, its last, and
 * evenly spaced ones at most `every` apart. Without tips it keeps slices exactly `every` apart,
 * centred between those two. They are copied to `drawn`, which is gapless and of the truth's size
 * and type. */
thinning *thinning_new(const slicefill_volume *truth, thinning_rule rule,
                       const slicefill_volume *drawn);
void thinning_free(thinning *thinned);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(thinning, thinning_free)

void thinning_count(thinning *thinned, const slicefill_volume *filled);

#endif

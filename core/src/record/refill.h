/* A plan's dealings with records: what it takes from the earlier fill, and the record of its own.
 */
#ifndef SF_RECORD_REFILL_H
#define SF_RECORD_REFILL_H

#include "record/follow.h"
#include "record/record.h"

typedef enum {
    SF_SLICE_UNKNOWN = 0,
    SF_SLICE_DRAWN,
    SF_SLICE_GENERATED, /* it lay in a filled gap, and may hold drawn voxels as well */
    SF_SLICE_EDITED     /* corrected, or left empty on purpose, and nothing on it is generated */
} sf_slice_history;

static inline bool sf_was_drawn(sf_slice_history slice) {
    return slice == SF_SLICE_DRAWN || slice == SF_SLICE_EDITED;
}

/* One sf_slice_history for each slice of the volume; NULL for an axis that was not used. */
typedef struct {
    uint8_t *slices[3];
    /* Both are empty if planes cross. */
    sf_voxel_set generated; /* and not corrected since, though perhaps erased */
    sf_voxel_set erased;
} sf_history;

/* A label that the earlier record has an entry for. */
typedef struct {
    int64_t label;
    json_t *json;
    bool is_taken; /* it is planned, and its entry has something to remember */
    sf_following following;
    sf_entry entry; /* the label as it was given, if it is taken and followed */
    void *block;    /* holds that */
    sf_run *runs;   /* the drawn ones */
    /* Of the last run. */
    bool is_stale; /* its conditions, its gaps or its room have changed */
} sf_earlier_label;

typedef struct {
    slicefill_record *next;
    int layer;
    sf_earlier_label *labels; /* by rising value */
    size_t count;
    bool redoes_all, redoes_erased, are_slices_listed;
    uint64_t planning_conditions, conditions, scan;
} sf_refill;

/* Every plan has one, with or without an earlier record. Free it also after a failure. */
slicefill_status sf_refill_create(const slicefill_options *options, const int64_t size[3],
                                  sf_refill **refill, slicefill_error *error);
void sf_refill_free(sf_refill *refill);

/* NULL if the label has no entry; or, for the second, none that tells anything now. */
sf_earlier_label *sf_refill_find(const sf_refill *refill, int64_t label);
sf_entry *sf_refill_entry(const sf_refill *refill, int64_t label);

/* Replaces a label's runs with those that are not still generated. The history is in scratch
 * memory. `labels` is what the runs were scanned from. Labels may be taken at the same time. */
slicefill_status sf_refill_take(sf_refill *refill, const slicefill_volume *labels,
                                sf_label_runs *runs, sf_history *history, sf_worker *worker);

/* A plan may take an edited slice for finished, and so lose the untouched regions there. They then
 * become drawn ones, and `*must_replan` is set. */
slicefill_status sf_refill_check_gaps(sf_refill *refill, sf_team team, const slicefill_gap *gaps,
                                      size_t count, bool *must_replan, slicefill_error *error);

/* A label's gaps, which lie together in a plan's list. */
const slicefill_gap *sf_gaps_of(const slicefill_gap *gaps, size_t *count, int64_t label);

#endif

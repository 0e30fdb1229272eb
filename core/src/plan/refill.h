/* Undoes an earlier fill, except where someone has corrected it (docs/report.md). */
#ifndef SF_REFILL_H
#define SF_REFILL_H

#include "plan/measure.h"

#include <jansson.h>
#include <stdbool.h>

#define SF_REPORT_VERSION 1

typedef enum {
    SF_SLICE_UNKNOWN = 0,
    SF_SLICE_DRAWN,
    SF_SLICE_GENERATED,
    SF_SLICE_EDITED /* changed since, or left empty on purpose */
} sf_slice_history;

static inline bool sf_was_drawn(sf_slice_history slice) {
    return slice == SF_SLICE_DRAWN || slice == SF_SLICE_EDITED;
}

/* One sf_slice_history for each slice of the volume; NULL for an axis that was not used. */
typedef struct {
    uint8_t *slices[3];
} sf_history;

/* Parses and checks a report. `*records` maps each label, in decimal, to its entry. */
slicefill_status sf_refill_parse(const char *report, const int64_t size[3], json_t **records,
                                 slicefill_error *error);

/* Borrowed; NULL if the label has none. */
json_t *sf_refill_record(const json_t *records, int64_t label);

/* Compares a label with its record, if it has one. */
sf_history sf_refill_history(sf_arena *arena, const json_t *records, const sf_label_runs *label,
                             const int64_t size[3]);

/* Counts the runs that remain without the generated slices, and stores them if `kept` is given. */
size_t sf_refill_keep(const sf_history *history, const sf_label_runs *label, sf_run *kept);

#endif

/* Fills a study's labels in place, frame by frame. */
#ifndef FILLING_H
#define FILLING_H

#include "files/study.h"
#include "support/progress_bar.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(slicefill_plan, slicefill_plan_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(slicefill_context, slicefill_context_free)

typedef struct {
    const char *method, *model, *device; /* NULL for the defaults */
    int axis;
    const GPtrArray *labels, *over; /* words, as choice.h reads them */
    const GArray *slices;           /* of int64_t */
    const double *intensity_range;  /* NULL for no limit */
    const char *refill_path;        /* an earlier report, or NULL */
    const volume_file *uncertainty; /* to be set, or NULL */
} fill_settings;

/* Returns the report: the library's, or {"frames": [...]} with null for a frame left alone. */
json_t *fill_study(slicefill_context *context, const study *pair, const fill_settings *settings,
                   progress_bar *bar, GError **error);

/* One frame's part of such a report; NULL if there is none. */
json_t *report_of_frame(json_t *report, size_t frame);

/* A whole number from a report; 0 if it is absent. */
static inline int64_t report_number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

/* Options with the study's spacing, and with progress going to `bar`. */
slicefill_options study_options(const study *pair, progress_bar *bar);

/* Turns a failure of the library into an error that names the file at fault, and yields false. */
bool study_failure(const study *pair, slicefill_status status, const slicefill_error *cause,
                   GError **error);

#endif

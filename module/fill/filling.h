/* Fills a study's labels in place, frame by frame. */
#ifndef FILLING_H
#define FILLING_H

#include "files/study.h"
#include "pictures/label_runs.h"
#include "record/record.h"
#include "support/progress_bar.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(slicefill_plan, slicefill_plan_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(slicefill_context, slicefill_context_free)

typedef struct {
    const char *method, *model, *device; /* NULL for the defaults */
    const char *const *frame_methods;    /* one for each frame in place of `method`, or NULL */
    int axis;
    const GPtrArray *labels, *over;  /* words, as choice.h reads them */
    const GPtrArray *join, *exclude; /* likewise; these two may be NULL */
    const GArray *slices;            /* of int64_t */
    const double *intensity_range;   /* NULL for no limit */
    bool is_refill;
    bool extends;
    const bool *frame_extends;           /* one for each frame in place of `extends`, or NULL */
    bool redoes_erased, has_new_options; /* in a refill */
    const char *refill_path; /* labels, a record or a report; NULL takes the labels' own record */
    const volume_file *uncertainty; /* to be set, or NULL */
    label_runs *drawn; /* the labels' runs, or NULL; a refill takes out what was generated before */
} fill_settings;

/* Returns the report: the library's, or {"frames": [...]} with null for a frame left alone.
 * The labels get the record of the fill. */
json_t *fill_study(slicefill_context *context, const study *pair, const fill_settings *settings,
                   progress_bar *bar, GError **error);

/* Options with the study's spacing, and with progress going to `bar`. */
slicefill_options study_options(const study *pair, progress_bar *bar);

/* Turns a failure of the library into an error that names the file at fault, and yields false. */
bool study_failure(const study *pair, slicefill_status status, const slicefill_error *cause,
                   GError **error);

#endif

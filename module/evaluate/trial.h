/* Thins one case, fills it with each method, and scores the gaps. */
#ifndef TRIAL_H
#define TRIAL_H

#include "evaluate/evaluation.h"
#include "fill/filling.h"
#include "pictures/label_runs.h"

/* One frame of a case at one pace, while its volumes are in memory. */
typedef struct {
    const study *pair;
    int frame, pace;
    slicefill_volume truth;
    GArray *gaps;             /* of slicefill_gap */
    const scored_gap *scored; /* one for each gap; NULL where only whole labels are scored */

    /* Only for pictures. */
    label_runs *truth_runs, *drawn;
    label_runs *filled[MOST_METHODS]; /* NULL where a method refused */
} trial;

/* Adds the case's gaps to the results, and moves `bar` across its present span. A method that
 * cannot take the image is recorded as skipped. */
bool trial_run(slicefill_context *context, const study *pair, const char *case_name,
               evaluation *results, progress_bar *bar, GError **error);

#endif

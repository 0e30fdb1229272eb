/* A label volume as runs of equal voxels, grouped by label. Once this is made, nothing reads the
 * caller's labels again. */
#ifndef SF_RUNS_H
#define SF_RUNS_H

#include "base/parallel.h"

typedef struct {
    uint16_t at[3];
    uint16_t length;
} sf_run;

/* One label's runs, in scan order. */
typedef struct {
    int64_t value;
    int along; /* the axis that runs follow */
    sf_run *runs;
    size_t count;
} sf_label_runs;

typedef struct {
    sf_label_runs *labels; /* by rising value */
    size_t count;
    sf_run *storage;
    size_t run_count;
} sf_runs;

/* The axis along which voxels are nearest in memory. */
int sf_fastest_axis(const slicefill_volume *volume);

/* The fastest axis, unless the labels are drawn across it, which would make each voxel a run. */
int sf_best_run_axis(const slicefill_volume *labels);

/* Free the result with sf_runs_free, also after a failure. */
slicefill_status sf_runs_scan(sf_team team, const slicefill_volume *volume, int along,
                              sf_runs *runs, slicefill_error *error);
void sf_runs_free(sf_runs *runs);

/* NULL if the label is absent. */
const sf_label_runs *sf_runs_find(const sf_runs *runs, int64_t value);

#endif

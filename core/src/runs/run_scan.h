/* Finds a volume's runs of equal voxels, whatever its type and strides. */
#ifndef SF_RUN_SCAN_H
#define SF_RUN_SCAN_H

#include "runs/runs.h"

enum { SF_MAX_RUN_LISTS = 64 };

typedef struct {
    sf_run run;
    int64_t label;
} sf_found_run;

typedef struct {
    sf_found_run *runs;
    size_t count, capacity;
} sf_run_list;

/* One list after another, they are in scan order. */
typedef struct {
    sf_run_list lists[SF_MAX_RUN_LISTS];
    int count;
} sf_run_lists;

/* Free each list's runs, also after a failure. */
slicefill_status sf_run_lists_find(sf_team team, const slicefill_volume *volume, int along,
                                   sf_run_lists *found, slicefill_error *error);

#endif

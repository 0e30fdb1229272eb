/* Runs tasks on all cores. Threads last for one call, which is what makes fork safe. */
#ifndef SF_PARALLEL_H
#define SF_PARALLEL_H

#include "base/arena.h"
#include "slicefill.h"

typedef struct {
    int index;        /* 0 is the caller's own thread */
    sf_arena scratch; /* emptied before each task */
    slicefill_error error;
} sf_worker;

typedef struct {
    sf_worker *workers;
    int count;
} sf_team;

/* A task that fails sets `worker->error`. */
typedef slicefill_status (*sf_task)(void *shared, size_t index, sf_worker *worker);

int sf_core_count(void);

/* The team cut down to what `work` pixels or voxels of simple arithmetic repay starting. */
sf_team sf_team_for(sf_team team, double work);

/* Runs tasks 0 to count - 1, started in that order, and stops at the first failure. */
slicefill_status sf_parallel_for(sf_team team, size_t count, sf_task task, void *shared,
                                 slicefill_error *error);

#endif

#ifndef SF_JOB_H
#define SF_JOB_H

#include "methods/prediction.h"
#include "plan/plan.h"

/* What all the jobs of one run share. */
typedef struct {
    slicefill_plan *plan;
    const sf_method *method;
    const slicefill_volume *image;
    sf_network *network;
    sf_network *tip_network; /* NULL if the plan has no tips */
    sf_gpu_use *gpu;         /* NULL if the run has none */
} sf_run_inputs;

/* The job for one gap, in the worker's scratch memory, with `emit` left for the caller to set. */
sf_job sf_job_create(const sf_run_inputs *inputs, size_t gap, sf_worker *worker);

#endif

/* How a method runs its network. On the CPU a prediction is answered at once. For the GPU it waits
 * in a queue until there are enough to batch, so the method says in a callback what follows, and
 * keeps all that the prediction needs in scratch memory. */
#ifndef SF_PREDICTION_H
#define SF_PREDICTION_H

#include "device/gpu.h"
#include "methods/method.h"

/* A method puts this first in a structure of its own. */
typedef struct sf_prediction sf_prediction;
struct sf_prediction {
    sf_request request; /* needed only if the job has a queue */
    const sf_job *job;
    size_t voxels; /* that it stands for, which measures the scratch memory behind it */
    sf_tensor (*make_input)(const sf_prediction *prediction); /* for the CPU */
    slicefill_status (*finish)(const sf_prediction *prediction, const sf_tensor *output);
    sf_prediction *next;
};

/* One worker's. */
struct sf_queue {
    sf_gpu_use *gpu;
    bool more_jobs_follow;
    sf_prediction *first, *last;
    size_t count;
    size_t voxels; /* ever queued */
};

/* NULL without a working GPU. */
sf_queue *sf_queue_create(sf_gpu_use *gpu, sf_arena *arena);

/* Predictions are finished in the order in which they are made. */
slicefill_status sf_predict(sf_prediction *prediction);

/* Ends a job. Its predictions are then finished, unless more jobs follow on the same queue. */
slicefill_status sf_predictions_end(const sf_job *job);

/* A mark in scratch memory, past which waiting predictions may have their data. */
typedef struct {
    sf_arena_mark mark;
    size_t voxels;
    bool kept; /* the last release left everything in place */
} sf_hold;

sf_hold sf_hold_here(const sf_job *job);

/* Releases what came after the mark if nothing waits on it. To bound the memory that is kept, this
 * first finishes the predictions once there are enough for a batch. */
slicefill_status sf_hold_release(const sf_job *job, sf_hold *hold);

#endif

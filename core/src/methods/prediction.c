#include "methods/prediction.h"

#include "base/status.h"

sf_queue *sf_queue_create(sf_gpu_use *gpu, sf_arena *arena) {
    if (!gpu || gpu->failed)
        return NULL;
    sf_queue *queue = SF_ZEROED(arena, sf_queue, 1);
    queue->gpu = gpu;
    return queue;
}

static slicefill_status run_on_cpu(const sf_prediction *prediction, sf_tensor *output) {
    const sf_job *job = prediction->job;
    const sf_arena_mark mark = job->scratch->top;
    const sf_tensor input = prediction->make_input(prediction);
    SF_TRY(sf_network_run(job->network, job->worker->index, &input, output, &job->worker->error));
    job->scratch->top = mark;
    return SLICEFILL_OK;
}

static slicefill_status run_on_gpu(const sf_job *job, slicefill_error *cause) {
    const sf_queue *queue = job->queue;
    sf_card_model *model = queue->gpu->runner.model;
    sf_request **requests = SF_NEW(job->scratch, sf_request *, queue->count);
    size_t count = 0;
    for (sf_prediction *prediction = queue->first; prediction; prediction = prediction->next)
        requests[count++] = &prediction->request;
    SF_TRY(sf_runner_run(&queue->gpu->runner, model, job->network, job->worker, requests, count,
                         cause));
    if (model->trusted)
        return SLICEFILL_OK;
    /* This checks the features as well. */
    const sf_prediction *smallest = (const sf_prediction *)requests[count - 1];
    sf_tensor expected;
    if (run_on_cpu(smallest, &expected) != SLICEFILL_OK)
        return SF_FAIL(cause, SLICEFILL_FAILED, "%s", job->worker->error.message);
    return sf_check_answer(model, &smallest->request.output, &expected, cause);
}

static slicefill_status finish(const sf_prediction *prediction, bool has_output) {
    sf_arena *arena = prediction->job->scratch;
    const sf_arena_mark mark = arena->top;
    sf_tensor output = prediction->request.output;
    if (!has_output)
        SF_TRY(run_on_cpu(prediction, &output));
    SF_TRY(prediction->finish(prediction, &output));
    arena->top = mark;
    return SLICEFILL_OK;
}

static slicefill_status flush(const sf_job *job) {
    sf_queue *queue = job->queue;
    sf_gpu_use *gpu = queue->gpu;
    if (!queue->first)
        return SLICEFILL_OK;
    const sf_arena_mark mark = job->scratch->top;
    bool answered = false;
    if (!gpu->failed) {
        slicefill_error cause;
        const slicefill_status status = run_on_gpu(job, &cause);
        answered = status == SLICEFILL_OK;
        SF_TRY(sf_gpu_record(gpu, status, &cause, &job->worker->error));
    }
    for (; queue->first; queue->first = queue->first->next)
        SF_TRY(finish(queue->first, answered));
    queue->count = 0;
    job->scratch->top = mark;
    return SLICEFILL_OK;
}

slicefill_status sf_predict(sf_prediction *prediction) {
    sf_queue *queue = prediction->job->queue;
    if (!queue)
        return finish(prediction, false);
    prediction->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = prediction;
    queue->last = prediction;
    queue->count++;
    queue->voxels += prediction->voxels;
    return SLICEFILL_OK;
}

slicefill_status sf_predictions_end(const sf_job *job) {
    return job->queue && !job->queue->more_jobs_follow ? flush(job) : SLICEFILL_OK;
}

sf_hold sf_hold_here(const sf_job *job) {
    return (sf_hold){job->scratch->top, job->queue ? job->queue->voxels : 0, false};
}

slicefill_status sf_hold_release(const sf_job *job, sf_hold *hold) {
    const size_t added = job->queue ? job->queue->voxels - hold->voxels : 0;
    if (added >= SF_BATCH_PIXELS / 2)
        SF_TRY(flush(job));
    hold->kept = added && job->queue->first;
    if (!hold->kept) {
        job->scratch->top = hold->mark;
        hold->voxels += added;
    }
    return SLICEFILL_OK;
}

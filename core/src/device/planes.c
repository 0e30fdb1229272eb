#include "device/planes.h"

#include "base/status.h"
#include "network/backend.h"

#include <string.h>

typedef struct {
    sf_network *network;
    sf_worker *worker;
    const sf_tensor *input, *output;
} sequence;

int sf_planes_at_once(const sf_gpu_use *use, size_t pixels) {
    return use->gpu && !use->failed ? sf_clamp((int)(SF_BATCH_PIXELS / pixels), 2, 64) : 0;
}

static sf_tensor planes_of(const sf_tensor *tensor, int first, int count) {
    return (sf_tensor){count, tensor->height, tensor->width, tensor->channels,
                       sf_tensor_at(tensor, first, 0, 0)};
}

static size_t bytes_of(const sf_tensor *tensor) {
    return sf_tensor_pixels(tensor) * (size_t)tensor->channels * sizeof(float);
}

/* The answer for plane `z`. They must be asked for in order, from 0. */
static slicefill_status run_on_cpu(const sequence *slices, int z, sf_tensor *answer,
                                   slicefill_error *error) {
    const sf_tensor plane = planes_of(slices->input, z, 1);
    return (z ? sf_network_run_next : sf_network_run)(slices->network, slices->worker->index,
                                                      &plane, answer, error);
}

static slicefill_status run_piece(sf_runner *runner, sf_card_model *model, const sequence *slices,
                                  int first, int count, slicefill_error *cause) {
    const sf_tensor input = planes_of(slices->input, first, count);
    sf_request request = {.kind = SF_FROM_VALUES,
                          .sources = {{input.values, bytes_of(&input)}},
                          .input = input,
                          .output = planes_of(slices->output, first, count)};
    return sf_runner_run(runner, model, slices->network, slices->worker, &(sf_request *){&request},
                         1, cause);
}

/* Once memory has run short, slices go one at a time, each after its lead-in. That is done
 * backwards, so that the outputs of each lead-in are overwritten with the right ones. */
static slicefill_status run_pieces(sf_runner *runner, sf_card_model *model, const sequence *slices,
                                   slicefill_error *cause) {
    const int depth = slices->input->depth, least = sf_min(model->lead_in + 1, depth);
    if (runner->most_pixels == SF_BATCH_PIXELS && depth > least) {
        const slicefill_status status = run_piece(runner, model, slices, 0, depth, cause);
        if (status != SLICEFILL_NO_MEMORY)
            return status;
    }
    for (int first = depth - least; first >= 0; first--)
        SF_TRY(run_piece(runner, model, slices, first, least, cause));
    return SLICEFILL_OK;
}

static slicefill_status check_slice(sf_card_model *model, const sequence *slices,
                                    slicefill_error *cause) {
    const int checked = sf_min(model->lead_in, slices->input->depth - 1);
    const sf_tensor found = planes_of(slices->output, checked, 1);
    sf_tensor expected = {0};
    for (int z = 0; z <= checked; z++)
        SF_TRY(run_on_cpu(slices, z, &expected, cause));
    return sf_check_answer(model, &found, &expected, cause);
}

static slicefill_status run_on_card(sf_gpu_use *use, const sequence *slices,
                                    slicefill_error *cause) {
    sf_card_model *model;
    SF_TRY(sf_gpu_model(use->gpu, slices->network, &model, cause));
    SF_TRY(run_pieces(&use->runner, model, slices, cause));
    if (model->trusted)
        return SLICEFILL_OK;
    /* A slice takes the CPU long and needs much memory, so one worker checks while the rest wait.
     */
    pthread_mutex_lock(&use->gpu->models_lock);
    const slicefill_status status =
        model->trusted ? SLICEFILL_OK : check_slice(model, slices, cause);
    pthread_mutex_unlock(&use->gpu->models_lock);
    return status;
}

slicefill_status sf_planes_run(sf_gpu_use *use, sf_network *network, sf_worker *worker,
                               const sf_tensor *input, sf_tensor *output) {
    const sequence slices = {network, worker, input, output};
    if (sf_graph_is_3d(sf_network_graph(network)))
        return SF_FAIL(&worker->error, SLICEFILL_BAD_MODEL, "the model is not a 2D one");
    const sf_tensor first = planes_of(input, 0, 1);
    SF_TRY(sf_network_output_size(network, worker->index, &first, output, &worker->error));
    output->depth = input->depth;
    output->values = sf_arena_alloc(&worker->scratch, bytes_of(output), 1);
    if (use->gpu && !use->failed) {
        slicefill_error cause;
        const slicefill_status status = run_on_card(use, &slices, &cause);
        SF_TRY(sf_gpu_record(use, status, &cause, &worker->error));
        if (status == SLICEFILL_OK)
            return status;
    }
    for (int z = 0; z < input->depth; z++) {
        sf_tensor answer;
        SF_TRY(run_on_cpu(&slices, z, &answer, &worker->error));
        memcpy(sf_tensor_at(output, z, 0, 0), answer.values, bytes_of(&answer));
    }
    return SLICEFILL_OK;
}

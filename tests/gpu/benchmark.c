/* Times whole fills, and each network alone. eager.py reads the lines that begin with "network".
 * `--small` shows that it works, on the stand-in. */
#include "base/status.h"
#include "device/schedule.h"
#include "harness.h"
#include "phantom.h"

#include <time.h>

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static slicefill_status time_fill(slicefill_context *context, const phantom *scan,
                                  const char *method, const char *device, int runs, uint8_t *output,
                                  slicefill_error *error) {
    double first = 0, total = 0;
    for (int run = 0; run <= runs; run++) {
        const double start = milliseconds();
        SF_TRY(phantom_fill(context, scan, method, device, output, error));
        *(run ? &total : &first) += milliseconds() - start;
    }
    printf("fill %s on %s: first %.1f ms", method, device, first);
    printf(runs ? ", then %.1f ms\n" : "\n", total / sf_max(runs, 1));
    return SLICEFILL_OK;
}

static slicefill_status time_fills(slicefill_context *context, const phantom *scan, int runs,
                                   uint8_t *outputs, slicefill_error *error) {
    SF_TRY(time_fill(context, scan, "deep", "cuda", runs, outputs, error));
    SF_TRY(time_fill(context, scan, "deep", "cpu", 0, outputs + scan->voxels, error));
    printf("lowest Dice between them: %.5f\n",
           phantom_agreement(scan, outputs, outputs + scan->voxels));
    SF_TRY(time_fill(context, scan, "smooth", "cpu", runs, outputs, error));
    return time_fill(context, scan, "deep-paper", "cuda", runs, outputs, error);
}

typedef struct {
    const char *method, *graph;
    int count, size[3], runs;
    const char *path;
    sf_lane *lane;
    sf_network *network;
    sf_card_model *model;
} timing;

static slicefill_status time_batch(const timing *timed, const sf_batch *batch,
                                   slicefill_error *error) {
    SF_TRY(sf_batch_run(timed->model, timed->lane, batch, error));
    double start = milliseconds();
    for (int run = 0; run < timed->runs; run++)
        SF_TRY(sf_batch_run(timed->model, timed->lane, batch, error));
    const double with_copies = (milliseconds() - start) / timed->runs;
    start = milliseconds();
    slicefill_status status = SLICEFILL_OK;
    for (int run = 0; status == SLICEFILL_OK && run < timed->runs; run++)
        status = sf_batch_repeat_layers(timed->model, timed->lane, batch, error);
    SF_TRY(sf_lane_finish(timed->lane, status, error));
    const double alone = (milliseconds() - start) / timed->runs;
    printf("network %s %s %d %d %d %d: %.4f ms a batch, %.4f ms an input, %.4f with copies\n",
           timed->method, timed->graph, batch->count, timed->size[0], timed->size[1],
           timed->size[2], alone, alone / batch->count, with_copies / batch->count);
    return SLICEFILL_OK;
}

static slicefill_status time_model(void *shared, size_t index, sf_worker *worker) {
    (void)index;
    const timing *timed = shared;
    sf_arena *arena = &worker->scratch;
    const sf_tensor input = {timed->size[0], timed->size[1], timed->size[2],
                             timed->model->graph->layers[0].channels, NULL};
    const size_t length = sf_tensor_pixels(&input) * (size_t)input.channels;
    sf_tensor output;
    SF_TRY(sf_network_output_size(timed->network, 0, &input, &output, &worker->error));
    sf_request **requests = SF_NEW(arena, sf_request *, (size_t)timed->count);
    for (int i = 0; i < timed->count; i++) {
        float *values = SF_NEW(arena, float, length);
        for (size_t j = 0; j < length; j++)
            values[j] = sinf((float)j);
        output.values = SF_NEW(arena, float, sf_tensor_pixels(&output) * (size_t)output.channels);
        requests[i] = SF_NEW(arena, sf_request, 1);
        *requests[i] = (sf_request){
            SF_FROM_VALUES, {{values, length * sizeof *values}}, .input = input, output};
    }
    const sf_batch batch =
        sf_batch_create(arena, timed->model->rule, requests, (size_t)timed->count, SF_BATCH_PIXELS);
    sf_lane_take(timed->lane);
    const slicefill_status status = time_batch(timed, &batch, &worker->error);
    sf_lane_leave(timed->lane);
    return status;
}

static slicefill_status time_network(slicefill_context *context, timing timed,
                                     slicefill_error *error) {
    timed.lane = sf_context_gpu(context)->lanes;
    SF_TRY(open_graph(timed.path, timed.method, timed.graph, &timed.network, error));
    slicefill_status status =
        sf_card_model_create(timed.lane, sf_network_graph(timed.network), &timed.model, error);
    if (status == SLICEFILL_OK)
        status = sf_parallel_for(sf_context_team(context), 1, time_model, &timed, error);
    sf_card_model_free(timed.model);
    sf_network_close(timed.network);
    return status;
}

int main(int argc, char **argv) {
    const bool small = argc > 1 && !strcmp(argv[1], "--small");
    slicefill_context *context = slicefill_context_create(0);
    const double start = milliseconds();
    if (start_gpu(context)->status != SLICEFILL_OK)
        return EXIT_FAILURE;
    printf("start and check: %.0f ms; %d threads\n", milliseconds() - start,
           sf_context_team(context).count);

    const int runs = small ? 1 : 20, side = small ? 24 : 120, patch = small ? 16 : 128;
    const timing networks[] = {
        {"deep", SF_MAIN_GRAPH, small ? 2 : 64, {1, side, side}, .runs = runs},
        {"deep-paper", SF_MAIN_GRAPH, 8, {8, patch, patch}, .runs = runs}};
    slicefill_error error;
    slicefill_status status = SLICEFILL_OK;
    for (int i = 0; status == SLICEFILL_OK && i < 2; i++)
        status = time_network(context, networks[i], &error);

    phantom scan = small ? phantom_create(24, 3, 1, 2) : phantom_create(512, 150, 20, 4);
    uint8_t *outputs = calloc(2, scan.voxels);
    if (status == SLICEFILL_OK)
        status = time_fills(context, &scan, small ? 0 : runs, outputs, &error);
    if (status != SLICEFILL_OK)
        printf("FAILED: %s\n", error.message);
    free(outputs);
    phantom_free(&scan);
    slicefill_context_free(context);
    return status != SLICEFILL_OK;
}

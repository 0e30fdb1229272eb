/* Times each network alone, and whole calls. eager.py reads the lines that begin with "network".
 *
 *     gpu_benchmark [--small]    `--small` shows that it works, on the stand-in
 *     gpu_benchmark MODEL        only the graphs of that W-shaped Net
 */
#include "base/status.h"
#include "device/schedule.h"
#include "harness.h"
#include "phantom.h"

#include <time.h>

enum { RUNS = 20 };

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

typedef struct {
    slicefill_context *context;
    const char *name;
    phantom scan;
    void *output; /* four bytes for each voxel */
} workload;

/* `what` is a method of filling, "upsample" or "ducts". */
static slicefill_status call(const workload *work, const char *what, const char *device,
                             slicefill_error *error) {
    const bool tree = !strcmp(what, "ducts");
    return tree || !strcmp(what, "upsample")
               ? phantom_denser(work->context, &work->scan, tree, device, work->output, error)
               : phantom_fill(work->context, &work->scan, what, device, work->output, error);
}

static slicefill_status time_call(const workload *work, const char *what, const char *device,
                                  int runs, slicefill_error *error) {
    float times[1 + RUNS];
    for (int run = 0; run <= runs; run++) {
        const double start = milliseconds();
        SF_TRY(call(work, what, device, error));
        times[run] = (float)(milliseconds() - start);
    }
    qsort(times + 1, (size_t)runs, sizeof *times, sf_compare_floats);
    printf("%s, %s on %s: first %.1f ms", work->name, what, device, times[0]);
    if (runs)
        printf(", then a median of %.2f (%.2f to %.2f)", times[1 + runs / 2], times[1],
               times[runs]);
    puts("");
    return SLICEFILL_OK;
}

/* Times on the plain C back end are long, and say nothing of a normal build. */
static bool cpu_is_fast(void) {
    return sf_backend_at(0) != &sf_plain_backend;
}

static slicefill_status time_fills(const workload *work, int runs, slicefill_error *error) {
    workload on_cpu = *work;
    on_cpu.output = (uint8_t *)work->output + work->scan.voxels;
    SF_TRY(time_call(work, "deep", "cuda", runs, error));
    SF_TRY(time_call(&on_cpu, "deep", "cpu", cpu_is_fast() ? runs / 10 : 0, error));
    printf("lowest Dice between them: %.5f\n",
           phantom_agreement(&work->scan, work->output, on_cpu.output));
    SF_TRY(time_call(work, "smooth", "cpu", runs, error));
    return time_call(work, "deep-paper", "cuda", runs / 4, error);
}

static slicefill_status time_denser(const workload *work, int runs, slicefill_error *error) {
    SF_TRY(time_call(work, "upsample", "cuda", runs / 4, error));
    SF_TRY(time_call(work, "ducts", "cuda", runs / 4, error));
    if (!cpu_is_fast())
        return SLICEFILL_OK;
    SF_TRY(time_call(work, "upsample", "cpu", 0, error));
    return time_call(work, "ducts", "cpu", 0, error);
}

/* Frees the scan. */
static slicefill_status
time_workload(workload work, slicefill_status (*time)(const workload *, int, slicefill_error *),
              int runs, slicefill_error *error) {
    work.output = calloc(4, work.scan.voxels);
    const slicefill_status status = time(&work, runs, error);
    free(work.output);
    phantom_free(&work.scan);
    return status;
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
    printf("network %s %s %d %d %d %d %d: %.4f ms a batch, %.4f ms an input, %.4f with copies\n",
           timed->method, timed->graph, batch->count, timed->model->graph->layers[0].channels,
           timed->size[0], timed->size[1], timed->size[2], alone, alone / batch->count,
           with_copies / batch->count);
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

static slicefill_status time_duct_graphs(slicefill_context *context, const char *path, bool small,
                                         slicefill_error *error) {
    const int side = small ? 32 : 512, slices = small ? 1 : 4;
    for (size_t i = 0; i < COUNT(DUCT_GRAPHS); i++)
        SF_TRY(time_network(
            context,
            (timing){
                "ducts", DUCT_GRAPHS[i], 1, {slices, side, side}, small ? 1 : RUNS, .path = path},
            error));
    return SLICEFILL_OK;
}

/* The first call is the process's, as it is for the program. */
static slicefill_status time_all(slicefill_context *context, bool small, slicefill_error *error) {
    const int runs = small ? 0 : RUNS, side = small ? 24 : 120, patch = small ? 16 : 128;
    if (!small)
        SF_TRY(
            time_workload((workload){context, "20 organs", .scan = phantom_create(512, 150, 20, 4)},
                          time_fills, runs, error));
    SF_TRY(time_workload(
        (workload){context, "one gap", .scan = phantom_create(small ? 24 : 64, 5, 1, 4)},
        time_fills, runs, error));
    SF_TRY(time_workload(
        (workload){context, "liver", .scan = small ? phantom_liver(32, 2) : phantom_liver(512, 64)},
        time_denser, runs, error));
    const timing networks[] = {
        {"deep", SF_MAIN_GRAPH, small ? 2 : 64, {1, side, side}, .runs = small ? 1 : RUNS},
        {"deep-paper", SF_MAIN_GRAPH, 8, {8, patch, patch}, .runs = small ? 1 : RUNS}};
    for (size_t i = 0; i < COUNT(networks); i++)
        SF_TRY(time_network(context, networks[i], error));
    return time_duct_graphs(context, NULL, small, error);
}

int main(int argc, char **argv) {
    const bool small = argc > 1 && !strcmp(argv[1], "--small");
    slicefill_context *context = slicefill_context_create(0);
    const double start = milliseconds();
    if (start_gpu(context)->status != SLICEFILL_OK)
        return EXIT_FAILURE;
    printf("start and check: %.0f ms; the CPU has %d threads and the back end %s\n",
           milliseconds() - start, sf_context_team(context).count, sf_backend_at(0)->name);
    slicefill_error error;
    const slicefill_status status = argc > 1 && !small
                                        ? time_duct_graphs(context, argv[1], false, &error)
                                        : time_all(context, small, &error);
    if (status != SLICEFILL_OK)
        printf("FAILED: %s\n", error.message);
    slicefill_context_free(context);
    return status != SLICEFILL_OK;
}

/* Convolutions on oneDNN. Each becomes a product of weights with rows (onednn_matrix.h) that stand
 * for its windows (windows.h), or for its tiles (winograd.h). */
#include "network/onednn.h"

#include "base/status.h"
#include "network/onednn_matrix.h"
#include "network/plain.h"
#include "network/winograd.h"

#include <dnnl_debug.h>

/* Rows at a time: enough for full speed, and few enough to stay in cache. */
enum { MOST_WINDOWS = 96, MOST_TILES = 24 };

typedef struct {
    sf_dnnl_lane dnnl;
    sf_buffer rows;
} lane;

/* A layer's weights, for each way of applying them. */
typedef struct {
    sf_matrix *by_window;
    sf_matrix *by_tile; /* NULL if that does not suit it */
} convolution;

typedef struct {
    sf_number_type type;
    dnnl_engine_t engine;
    int layer_count, lane_count;
    convolution *layers;
    lane *lanes; /* one for each worker */
} runtime;

#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP
int omp_get_max_threads(void);
void omp_set_num_threads(int count);

/* Sets how many threads oneDNN may use on behalf of this one, and returns the earlier setting.
 * We need 1: our workers fill the cores already, and an OpenMP team hangs in a forked child. */
static int swap_thread_limit(int limit) {
    const int earlier = omp_get_max_threads();
    omp_set_num_threads(limit);
    return earlier;
}
#else
static int swap_thread_limit(int limit) {
    return limit;
}
#endif

static slicefill_status translate(dnnl_status_t status, slicefill_error *error) {
    if (status == dnnl_success)
        return SLICEFILL_OK;
    if (status == dnnl_out_of_memory)
        return SF_NO_MEMORY(error);
    return SF_FAIL(error, SLICEFILL_FAILED, "oneDNN failed: %s", dnnl_status2str(status));
}

/* The input's own pixels can be the rows. Converting them would not repay a narrow product. */
static bool reads_in_place(const runtime *all, const sf_layer *layer) {
    const int *padding = layer->padding, widest = 32;
    return sf_volume_of(layer->kernel) == 1 && sf_volume_of(layer->stride) == 1 &&
           !(padding[0] | padding[1] | padding[2]) &&
           (all->type == SF_FLOAT32 || layer->channels <= widest);
}

static bool add_convolution(runtime *all, const sf_graph *graph, int index) {
    const sf_layer *layer = &graph->layers[index];
    const int channels = graph->layers[layer->inputs[0]].channels;
    convolution *own = &all->layers[index];
    own->by_window = sf_matrix_create(
        (sf_matrix_form){reads_in_place(all, layer) ? SF_FLOAT32 : all->type, 1,
                         sf_volume_of(layer->kernel) * channels, layer->channels, layer, NULL},
        all->lane_count);
    if (!own->by_window || !sf_winograd_suits(layer, channels))
        return own->by_window;
    /* The transforms magnify rounding errors, which rules out bfloat16. */
    own->by_tile = sf_matrix_create((sf_matrix_form){SF_FLOAT32, SF_WINOGRAD_POINTS,
                                                     layer->kernel[0] * channels, layer->channels,
                                                     layer, sf_winograd_weights},
                                    all->lane_count);
    return own->by_tile;
}

static dnnl_status_t build(runtime *all, const sf_graph *graph, int workers) {
    all->layers = calloc((size_t)graph->count, sizeof *all->layers);
    all->lanes = calloc((size_t)workers, sizeof *all->lanes);
    if (!all->layers || !all->lanes)
        return dnnl_out_of_memory;
    all->layer_count = graph->count;
    all->lane_count = workers;
    dnnl_status_t status = dnnl_engine_create(&all->engine, dnnl_cpu, 0);
    for (int i = 0; i < workers; i++) {
        sf_dnnl_lane *own = &all->lanes[i].dnnl;
        *own = (sf_dnnl_lane){.engine = all->engine, .worker = i};
        SF_THEN(status, dnnl_stream_create(&own->stream, all->engine, dnnl_stream_default_flags));
    }
    for (int i = 1; i < graph->count; i++)
        if (graph->layers[i].op == SF_OP_CONV && !add_convolution(all, graph, i))
            return dnnl_out_of_memory;
    return status;
}

static slicefill_status open_as(sf_number_type type, const sf_graph *graph, int workers,
                                void **state, slicefill_error *error) {
    runtime *all = *state = calloc(1, sizeof *all);
    if (!all)
        return SF_NO_MEMORY(error);
    all->type = type;
    const int callers_limit = swap_thread_limit(1);
    const dnnl_status_t status = build(all, graph, workers);
    swap_thread_limit(callers_limit);
    return translate(status, error);
}

static slicefill_status open_float(const sf_graph *graph, int workers, void **state,
                                   slicefill_error *error) {
    return open_as(SF_FLOAT32, graph, workers, state, error);
}

static slicefill_status open_bfloat16(const sf_graph *graph, int workers, void **state,
                                      slicefill_error *error) {
    return open_as(SF_BFLOAT16, graph, workers, state, error);
}

static void close_runtime(void *state) {
    runtime *all = state;
    for (int i = 0; i < all->layer_count; i++) {
        sf_matrix_free(all->layers[i].by_window);
        sf_matrix_free(all->layers[i].by_tile);
    }
    for (lane *own = all->lanes; own < all->lanes + all->lane_count; own++) {
        dnnl_stream_destroy(own->dnnl.stream);
        free(own->dnnl.scratch.allocation);
        free(own->rows.allocation);
    }
    if (all->engine)
        dnnl_engine_destroy(all->engine);
    free(all->lanes);
    free(all->layers);
    free(all);
}

static dnnl_status_t apply_by_window(const sf_step *step, const runtime *all, lane *own) {
    const sf_tensor *input = step->inputs[0], *output = step->output;
    const bool in_place = reads_in_place(all, step->layer);
    sf_windows windows;
    if (!in_place && !sf_windows_start(&windows, step, all->type, MOST_WINDOWS, &own->rows))
        return dnnl_out_of_memory;
    dnnl_status_t status = dnnl_success;
    for (size_t done = 0, left = sf_tensor_pixels(output); left && status == dnnl_success;) {
        const int count = sf_block_at_most(in_place || left < MOST_WINDOWS ? left : MOST_WINDOWS);
        const void *rows = in_place ? input->values + done * (size_t)input->channels
                                    : sf_windows_next(&windows, count);
        status = sf_matrix_multiply(all->layers[step->index].by_window, &own->dnnl, rows, count,
                                    output->values + done * (size_t)output->channels);
        done += (size_t)count;
        left -= (size_t)count;
    }
    return status;
}

static dnnl_status_t apply_by_tile(const sf_step *step, const runtime *all, lane *own) {
    const size_t points = (size_t)MOST_TILES * SF_WINOGRAD_POINTS;
    const size_t taken = (size_t)step->layer->kernel[0] * (size_t)step->inputs[0]->channels;
    const size_t given = (size_t)step->output->channels, tiles = sf_winograd_tiles(step->output);
    float *rows = sf_buffer_reserve(&own->rows, points * (taken + given) * sizeof *rows);
    if (!rows)
        return dnnl_out_of_memory;
    float *products = rows + points * taken;
    dnnl_status_t status = dnnl_success;
    for (size_t first = 0; first < tiles && status == dnnl_success; first += MOST_TILES) {
        const int count = tiles - first < MOST_TILES ? (int)(tiles - first) : MOST_TILES;
        sf_winograd_spread(step, first, count, rows);
        /* Spare rows hold leftovers, and their products are not read. */
        status = sf_matrix_multiply(all->layers[step->index].by_tile, &own->dnnl, rows,
                                    sf_block_at_least(count), products);
        sf_winograd_collect(step, first, count, products);
    }
    return status;
}

/* For few pixels, fetching the larger weights takes longer than tiles save. */
static bool repays_tiles(const runtime *all, const sf_tensor *output) {
    return sf_tensor_pixels(output) >= (all->type == SF_BFLOAT16 ? 144 : 16);
}

static slicefill_status conv(const sf_step *step) {
    const runtime *all = step->state;
    lane *own = &all->lanes[step->worker];
    const int callers_limit = swap_thread_limit(1);
    const dnnl_status_t status = all->layers[step->index].by_tile && repays_tiles(all, step->output)
                                     ? apply_by_tile(step, all, own)
                                     : apply_by_window(step, all, own);
    swap_thread_limit(callers_limit);
    return translate(status, step->error);
}

bool sf_onednn_has_bfloat16(void) {
    /* Each instruction set's code holds the bits of all those that it includes. */
    const unsigned wanted = dnnl_cpu_isa_avx512_core_bf16;
    return (dnnl_get_effective_cpu_isa() & wanted) == wanted;
}

const sf_backend sf_onednn_backend = {"onednn", open_float, close_runtime,
                                      SF_PLAIN_OPERATIONS_WITH(conv)};
const sf_backend sf_onednn_bfloat16_backend = {"onednn-bf16", open_bfloat16, close_runtime,
                                               SF_PLAIN_OPERATIONS_WITH(conv)};

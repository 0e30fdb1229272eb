/* Each convolution becomes a product of weights with rows (matrix.h) that stand
 * for its windows (windows.h), or for its tiles (winograd.h). */
#include "network/products.h"

#include "base/status.h"
#include "network/matrix.h"
#include "network/plain.h"
#include "network/tile_products.h"
#include "network/winograd.h"

/* Rows at a time: enough for full speed, and few enough to stay in cache. */
enum { MOST_WINDOWS = 96, MOST_TILES = 24 };

/* A layer's weights, for each way of applying them. */
typedef struct {
    sf_matrix *by_window;
    sf_matrix *by_tile;  /* NULL if that does not suit it */
    float *tile_weights; /* in its place, for tile_products.h */
} convolution;

typedef struct {
    sf_number_type type;
    sf_multiplier *multiplier;
    int layer_count, workers;
    convolution *layers;
    sf_buffer *rows; /* one for each worker */
} runtime;

/* The input's own pixels can be the rows. Converting them would not repay a narrow product. */
static bool reads_in_place(const runtime *all, const sf_layer *layer) {
    const int widest = 32;
    return sf_is_pointwise(layer) && (all->type == SF_FLOAT32 || layer->channels <= widest);
}

static bool add_convolution(runtime *all, const sf_graph *graph, int index) {
    const sf_layer *layer = &graph->layers[index];
    const int channels = graph->layers[layer->inputs[0]].channels;
    convolution *own = &all->layers[index];
    own->by_window = sf_matrix_create(
        all->multiplier,
        (sf_matrix_form){reads_in_place(all, layer) ? SF_FLOAT32 : all->type, 1,
                         sf_volume_of(layer->kernel) * channels, layer->channels, layer, NULL});
    if (!own->by_window || !sf_winograd_suits(layer, channels))
        return own->by_window;
    if (sf_tile_products_suit_cpu())
        return (own->tile_weights = sf_tile_weights_create(layer, layer->kernel[0] * channels));
    /* The transforms magnify rounding errors, which rules out bfloat16. */
    own->by_tile = sf_matrix_create(all->multiplier,
                                    (sf_matrix_form){SF_FLOAT32, SF_WINOGRAD_POINTS,
                                                     layer->kernel[0] * channels, layer->channels,
                                                     layer, sf_winograd_weights});
    return own->by_tile;
}

static slicefill_status open_as(sf_number_type type, const sf_graph *graph, int workers,
                                void **state, slicefill_error *error) {
    runtime *all = *state = calloc(1, sizeof *all);
    if (!all)
        return SF_NO_MEMORY(error);
    all->type = type;
    all->layers = calloc((size_t)graph->count, sizeof *all->layers);
    all->rows = calloc((size_t)workers, sizeof *all->rows);
    if (!all->layers || !all->rows)
        return SF_NO_MEMORY(error);
    all->layer_count = graph->count;
    all->workers = workers;
    SF_TRY(sf_multiplier_create(workers, &all->multiplier, error));
    for (int i = 1; i < graph->count; i++)
        if (graph->layers[i].op == SF_OP_CONV && !add_convolution(all, graph, i))
            return SF_NO_MEMORY(error);
    return SLICEFILL_OK;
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
        free(all->layers[i].tile_weights);
    }
    for (int i = 0; i < all->workers; i++)
        free(all->rows[i].allocation);
    sf_multiplier_free(all->multiplier);
    free(all->rows);
    free(all->layers);
    free(all);
}

static slicefill_status apply_by_window(const sf_step *step, const runtime *all) {
    const sf_tensor *input = step->inputs[0], *output = step->output;
    const bool in_place = reads_in_place(all, step->layer);
    sf_windows windows;
    if (!in_place &&
        !sf_windows_start(&windows, step, all->type, MOST_WINDOWS, &all->rows[step->worker]))
        return SF_NO_MEMORY(step->error);
    for (size_t done = 0, left = sf_tensor_pixels(output); left;) {
        const int count = sf_block_at_most(in_place || left < MOST_WINDOWS ? left : MOST_WINDOWS);
        const void *rows = in_place ? input->values + done * (size_t)input->channels
                                    : sf_windows_next(&windows, count);
        SF_TRY(sf_matrix_multiply(all->layers[step->index].by_window, step, rows, count,
                                  output->values + done * (size_t)output->channels));
        done += (size_t)count;
        left -= (size_t)count;
    }
    return SLICEFILL_OK;
}

static slicefill_status apply_by_tile(const sf_step *step, const runtime *all) {
    const size_t points = (size_t)MOST_TILES * SF_WINOGRAD_POINTS;
    const size_t taken = (size_t)step->layer->kernel[0] * (size_t)step->inputs[0]->channels;
    const size_t given = (size_t)step->output->channels, tiles = sf_winograd_tiles(step->output);
    float *rows =
        sf_buffer_reserve(&all->rows[step->worker], points * (taken + given) * sizeof *rows);
    if (!rows)
        return SF_NO_MEMORY(step->error);
    const convolution *own = &all->layers[step->index];
    float *products = rows + points * taken;
    for (size_t first = 0; first < tiles; first += MOST_TILES) {
        const int count = tiles - first < MOST_TILES ? (int)(tiles - first) : MOST_TILES;
        sf_winograd_spread(step, first, count, rows);
        if (own->tile_weights)
            sf_tile_multiply(own->tile_weights, (int)taken, (int)given, rows, count, products);
        else /* spare rows hold leftovers, and their products are not read */
            SF_TRY(
                sf_matrix_multiply(own->by_tile, step, rows, sf_block_at_least(count), products));
        sf_winograd_collect(step, first, count, products);
    }
    return SLICEFILL_OK;
}

/* For few pixels, fetching the larger weights takes longer than tiles save. */
static bool repays_tiles(const runtime *all, const sf_tensor *output) {
    return sf_tensor_pixels(output) >= (all->type == SF_BFLOAT16 ? 144 : 16);
}

static slicefill_status conv(const sf_step *step) {
    const runtime *all = step->state;
    const convolution *own = &all->layers[step->index];
    return (own->by_tile || own->tile_weights) && repays_tiles(all, step->output)
               ? apply_by_tile(step, all)
               : apply_by_window(step, all);
}

const sf_backend sf_product_backend = {SF_MATRIX_LIBRARY, open_float, close_runtime,
                                       SF_PLAIN_OPERATIONS_WITH(conv), SF_FLOATING_POINT};
const sf_backend sf_bfloat16_product_backend = {SF_MATRIX_LIBRARY "-bf16", open_bfloat16,
                                                close_runtime, SF_PLAIN_OPERATIONS_WITH(conv),
                                                SF_FLOATING_POINT};

/* Each convolution rounds its input to 256 levels between the lowest and highest values that it
 * holds, so a model needs no calibration. Results stay floats, as other operations expect. */
#include "network/quantised.h"

#include "base/half.h"
#include "base/numeric.h"
#include "base/status.h"
#include "network/byte_products.h"
#include "network/pixels.h"
#include "network/plain.h"

enum { LANES = 64, SUM_LANES = 8 };

typedef struct {
    sf_byte_product *product;
    int layer_count, workers;
    sf_quantised_weights *layers;
    sf_buffer *scratch; /* one for each worker */
} runtime;

static slicefill_status open_runtime(const sf_graph *graph, int workers, void **state,
                                     slicefill_error *error) {
    runtime *all = *state = calloc(1, sizeof *all);
    if (!all)
        return SF_NO_MEMORY(error);
    all->product = sf_byte_product_with(sf_matrix_byte_instructions());
    all->layers = calloc((size_t)graph->count, sizeof *all->layers);
    all->scratch = calloc((size_t)workers, sizeof *all->scratch);
    if (!all->layers || !all->scratch)
        return SF_NO_MEMORY(error);
    all->layer_count = graph->count;
    all->workers = workers;
    for (int i = 1; i < graph->count; i++) {
        const sf_layer *layer = &graph->layers[i];
        if (layer->op == SF_OP_CONV &&
            !sf_quantise_weights(layer, graph->layers[layer->inputs[0]].channels, &all->layers[i]))
            return SF_NO_MEMORY(error);
    }
    return SLICEFILL_OK;
}

static void close_runtime(void *state) {
    runtime *all = state;
    for (int i = 0; i < all->layer_count; i++)
        free(all->layers[i].allocation);
    for (int i = 0; i < all->workers; i++)
        free(all->scratch[i].allocation);
    free(all->scratch);
    free(all->layers);
    free(all);
}

/* A byte stands for (byte - zero) * step. Zero itself is exact, for padding and ReLUs. */
typedef struct {
    float step, zero;
} scale;

static SF_VECTORISED(scale, scale_of, (const float *values, size_t count), (values, count)) {
    float lows[LANES] = {0}, highs[LANES] = {0};
    size_t done = 0;
    for (; done + LANES <= count; done += LANES)
        for (int lane = 0; lane < LANES; lane++) {
            lows[lane] = sf_minf(lows[lane], values[done + lane]);
            highs[lane] = sf_maxf(highs[lane], values[done + lane]);
        }
    for (int lane = 0; done < count; lane++, done++) {
        lows[lane] = sf_minf(lows[lane], values[done]);
        highs[lane] = sf_maxf(highs[lane], values[done]);
    }
#pragma GCC unroll 6
    for (int half = LANES / 2; half; half /= 2)
        for (int lane = 0; lane < half; lane++) {
            lows[lane] = sf_minf(lows[lane], lows[lane + half]);
            highs[lane] = sf_maxf(highs[lane], highs[lane + half]);
        }
    /* One level is spare, since rounding the zero shifts them all. */
    const float step = sf_maxf((highs[0] - lows[0]) / (UINT8_MAX - 1), 1e-30f);
    return (scale){step, ceilf(-lows[0] / step)};
}

static SF_VECTORISED(void, to_bytes,
                     (const float *restrict values, size_t count, scale by,
                      uint8_t *restrict bytes),
                     (values, count, by, bytes)) {
    const float per_step = 1 / by.step, shift = SF_ROUNDER + by.zero;
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)((sf_float_bits){values[i] * per_step + shift}).bits;
}

/* The input as bytes, within its padding. */
typedef struct {
    int depth, height, width;
    size_t plane, line, pixel; /* in bytes */
    uint8_t *bytes;
} padded;

static padded padded_for(const sf_step *step, int pixel_bytes) {
    const sf_layer *layer = step->layer;
    const sf_tensor *input = step->inputs[0];
    /* A band of rows may have more zeros below it than above (backend.h). */
    padded input_bytes = {input->depth + 2 * layer->padding[0],
                          (step->output->height - 1) * layer->stride[1] + layer->kernel[1],
                          input->width + 2 * layer->padding[2], .pixel = (size_t)pixel_bytes};
    input_bytes.line = input_bytes.pixel * (size_t)input_bytes.width;
    input_bytes.plane = input_bytes.line * (size_t)input_bytes.height;
    return input_bytes;
}

static void fill_padded(const sf_step *step, scale by, const padded *to) {
    const sf_tensor *input = step->inputs[0];
    const int *padding = step->layer->padding;
    const size_t border = (size_t)padding[2] * to->pixel, channels = (size_t)input->channels;
    uint8_t zero, *line = to->bytes;
    to_bytes(&(float){0}, 1, by, &zero);
    for (int z = -padding[0]; z < to->depth - padding[0]; z++)
        for (int y = -padding[1]; y < to->height - padding[1]; y++, line += to->line) {
            if (z < 0 || z >= input->depth || y < 0 || y >= input->height) {
                memset(line, zero, to->line);
                continue;
            }
            const float *values = sf_tensor_at(input, z, y, 0);
            memset(line, zero, border);
            memset(line + to->line - border, zero, border);
            if (channels == to->pixel)
                to_bytes(values, (size_t)input->width * channels, by, line + border);
            for (int x = 0; channels != to->pixel && x < input->width; x++)
                to_bytes(values + x * channels, channels, by, line + border + x * to->pixel);
        }
}

static void multiply(const sf_step *step, const sf_byte_job *job, const padded *input) {
    sf_byte_product *product = ((const runtime *)step->state)->product;
    const sf_tensor *output = step->output;
    const int *stride = step->layer->stride;
    const size_t advance = (size_t)stride[2] * input->pixel;
    const uint8_t *corners[SF_TILE_PIXELS];
    float *results = output->values;
    int count = 0;
    for (int z = 0; z < output->depth; z++)
        for (int y = 0; y < output->height; y++) {
            const uint8_t *corner = input->bytes + (size_t)z * stride[0] * input->plane +
                                    (size_t)y * stride[1] * input->line;
            for (int x = 0; x < output->width; x++, corner += advance) {
                corners[count++] = corner;
                if (count < SF_TILE_PIXELS)
                    continue;
                product(job, corners, count, results);
                results += count * output->channels;
                count = 0;
            }
        }
    for (int spare = count; spare < SF_TILE_PIXELS; spare++)
        corners[spare] = input->bytes;
    if (count)
        product(job, corners, count, results);
}

/* As a network's last layer often is. Rounding its input would take longer than the sums. */
static bool is_one_sum_a_pixel(const sf_layer *layer, int taken) {
    return layer->channels == 1 && taken % SUM_LANES == 0 && sf_is_pointwise(layer);
}

static SF_VECTORISED(slicefill_status, sum_each_pixel, (const sf_step *step), (step)) {
    const sf_layer *layer = step->layer;
    const int taken = step->inputs[0]->channels;
    const size_t total = sf_tensor_pixels(step->output);
    const float *pixel = step->inputs[0]->values, *weights = layer->weights;
    for (size_t first = 0; first < total; first += RUN) {
        const int count = total - first < RUN ? (int)(total - first) : RUN;
        float parts[RUN][SUM_LANES], sums[RUN];
        for (int i = 0; i < count; i++, pixel += taken) {
            float part[SUM_LANES] = {0};
            for (int c = 0; c < taken; c += SUM_LANES)
                SF_EACH_LANE (lane, SUM_LANES)
                    part[lane] += pixel[c + lane] * weights[c + lane];
            memcpy(parts[i], part, sizeof part);
        }
        for (int i = 0; i < count; i++) {
            const float *p = parts[i];
            sums[i] =
                ((p[0] + p[1]) + (p[2] + p[3])) + ((p[4] + p[5]) + (p[6] + p[7])) + *layer->bias;
        }
        sf_store(layer, sums, count, step->output->values + first);
    }
    return SLICEFILL_OK;
}

static slicefill_status conv(const sf_step *step) {
    if (is_one_sum_a_pixel(step->layer, step->inputs[0]->channels))
        return sum_each_pixel(step);
    const runtime *all = step->state;
    const sf_layer *layer = step->layer;
    const sf_tensor *input = step->inputs[0];
    const sf_quantised_weights *weights = &all->layers[step->index];
    padded input_bytes = padded_for(step, weights->pixel_bytes);
    const size_t channels = (size_t)weights->blocks * SF_BLOCK;
    const size_t offsets_room = ((size_t)weights->groups / SF_BLOCK + 1) * SF_BLOCK;
    /* The last group of a run may reach past the last pixel, with weights of 0. */
    const size_t bytes_room = input_bytes.plane * (size_t)input_bytes.depth + SF_GROUP_BYTES;
    float *gains = sf_buffer_reserve(&all->scratch[step->worker],
                                     2 * channels * sizeof(float) +
                                         offsets_room * sizeof(ptrdiff_t) + bytes_room);
    if (!gains)
        return SF_NO_MEMORY(step->error);
    float *levels = gains + channels;
    ptrdiff_t *offsets = (ptrdiff_t *)(levels + channels), *offset = offsets;
    input_bytes.bytes = (uint8_t *)(offsets + offsets_room);

    const scale by = scale_of(input->values, sf_tensor_pixels(input) * (size_t)input->channels);
    fill_padded(step, by, &input_bytes);
    for (size_t c = 0; c < channels; c++) {
        gains[c] = weights->steps[c] * by.step;
        levels[c] = weights->bias[c] - by.zero * weights->totals[c] * gains[c];
    }
    for (size_t z = 0; z < (size_t)layer->kernel[0]; z++)
        for (size_t y = 0; y < (size_t)layer->kernel[1]; y++)
            for (size_t i = 0; i < (size_t)weights->run_groups; i++)
                *offset++ =
                    (ptrdiff_t)(z * input_bytes.plane + y * input_bytes.line + i * SF_GROUP_BYTES);
    multiply(step, &(sf_byte_job){layer, weights, offsets, gains, levels}, &input_bytes);
    return SLICEFILL_OK;
}

const sf_backend sf_quantised_backend = {"int8", open_runtime, close_runtime,
                                         SF_PLAIN_OPERATIONS_WITH(conv), SF_EIGHT_BITS};

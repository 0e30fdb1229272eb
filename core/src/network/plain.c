#include "network/plain.h"

#include "base/numeric.h"

/* Channels computed at a time, in an array on the stack. */
enum { RUN = 64 };

// NOLINTBEGIN(bugprone-macro-parentheses): z, y and x are names to declare
#define FOR_EACH_PIXEL(z, y, x, depth, height, width)                                              \
    for (int z = 0; z < (depth); z++)                                                              \
        for (int y = 0; y < (height); y++)                                                         \
            for (int x = 0; x < (width); x++)
// NOLINTEND(bugprone-macro-parentheses)
#define FOR_EACH_IN_TENSOR(z, y, x, t) FOR_EACH_PIXEL(z, y, x, (t)->depth, (t)->height, (t)->width)
#define FOR_EACH_IN_WINDOW(z, y, x, size) FOR_EACH_PIXEL(z, y, x, (size)[0], (size)[1], (size)[2])

/* Finishes `count` results of an operation with the layer's addend and ReLU. */
static inline void store(const sf_layer *layer, const float *restrict values, int count,
                         float *restrict output) {
    const float lowest = layer->relu ? 0 : -INFINITY;
    if (layer->addend == SF_NO_LAYER)
        for (int c = 0; c < count; c++)
            output[c] = sf_maxf(values[c], lowest);
    else
        for (int c = 0; c < count; c++)
            output[c] = sf_maxf(values[c] + output[c], lowest);
}

/* The input pixel under tap (k, j, i) of the window of output (z, y, x); NULL in the padding. */
static inline const float *tap(const sf_step *step, int z, int y, int x, int k, int j, int i) {
    const sf_layer *layer = step->layer;
    const sf_tensor *input = step->inputs[0];
    z = z * layer->stride[0] - layer->padding[0] + k;
    y = y * layer->stride[1] - layer->padding[1] + j;
    x = x * layer->stride[2] - layer->padding[2] + i;
    const bool inside =
        z >= 0 && z < input->depth && y >= 0 && y < input->height && x >= 0 && x < input->width;
    return inside ? sf_tensor_at(input, z, y, x) : NULL;
}

SF_VECTORISED static slicefill_status conv(const sf_step *step) {
    const sf_layer *layer = step->layer;
    const int taken = step->inputs[0]->channels, given = layer->channels;
    FOR_EACH_IN_TENSOR (z, y, x, step->output)
        for (int first = 0; first < given; first += RUN) {
            const int count = sf_min(RUN, given - first);
            float sums[RUN];
            for (int c = 0; c < count; c++)
                sums[c] = layer->bias[first + c];
            const float *weights = layer->weights;
            FOR_EACH_IN_WINDOW (k, j, i, layer->kernel) {
                const float *pixel = tap(step, z, y, x, k, j, i);
                for (int from = 0; pixel && from < taken; from++)
                    for (int c = 0; c < count; c++)
                        sums[c] += pixel[from] * weights[from * given + first + c];
                weights += taken * given;
            }
            store(layer, sums, count, sf_tensor_at(step->output, z, y, x) + first);
        }
    return SLICEFILL_OK;
}

SF_VECTORISED slicefill_status sf_plain_max_pool(const sf_step *step) {
    const sf_layer *layer = step->layer;
    FOR_EACH_IN_TENSOR (z, y, x, step->output)
        for (int first = 0; first < layer->channels; first += RUN) {
            const int count = sf_min(RUN, layer->channels - first);
            float highest[RUN];
            for (int c = 0; c < count; c++)
                highest[c] = -INFINITY;
            FOR_EACH_IN_WINDOW (k, j, i, layer->kernel) {
                const float *pixel = tap(step, z, y, x, k, j, i);
                for (int c = 0; pixel && c < count; c++)
                    highest[c] = sf_maxf(highest[c], pixel[first + c]);
            }
            store(layer, highest, count, sf_tensor_at(step->output, z, y, x) + first);
        }
    return SLICEFILL_OK;
}

SF_VECTORISED slicefill_status sf_plain_concat(const sf_step *step) {
    FOR_EACH_IN_TENSOR (z, y, x, step->output) {
        float *output = sf_tensor_at(step->output, z, y, x);
        for (int i = 0; i < step->layer->input_count; i++) {
            const sf_tensor *input = step->inputs[i];
            store(step->layer, sf_tensor_at(input, z, y, x), input->channels, output);
            output += input->channels;
        }
    }
    return SLICEFILL_OK;
}

/* Turns each input pixel into a block of pixels, whose sources lie `advance` channels apart. */
SF_VECTORISED static slicefill_status enlarge(const sf_step *step, int advance) {
    const sf_layer *layer = step->layer;
    const int *scale = layer->scale;
    FOR_EACH_IN_TENSOR (z, y, x, step->inputs[0]) {
        const float *source = sf_tensor_at(step->inputs[0], z, y, x);
        FOR_EACH_IN_WINDOW (k, j, i, scale) {
            store(layer, source, layer->channels,
                  sf_tensor_at(step->output, z * scale[0] + k, y * scale[1] + j, x * scale[2] + i));
            source += advance;
        }
    }
    return SLICEFILL_OK;
}

slicefill_status sf_plain_upsample(const sf_step *step) {
    return enlarge(step, 0);
}

slicefill_status sf_plain_depth_to_space(const sf_step *step) {
    return enlarge(step, step->layer->channels);
}

const sf_backend sf_plain_backend = {.name = "plain", .operations = SF_PLAIN_OPERATIONS_WITH(conv)};

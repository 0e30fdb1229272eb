#include "network/plain.h"

#include "network/elements.h"
#include "network/pixels.h"

#include <string.h>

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

static SF_VECTORISED(slicefill_status, conv, (const sf_step *step), (step)) {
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
            sf_store(layer, sums, count, sf_tensor_at(step->output, z, y, x) + first);
        }
    return SLICEFILL_OK;
}

SF_VECTORISED(slicefill_status, sf_plain_pool, (const sf_step *step), (step)) {
    const sf_layer *layer = step->layer;
    const bool highest = layer->op == SF_OP_MAX_POOL;
    const float share = 1 / (float)sf_volume_of(layer->kernel);
    FOR_EACH_IN_TENSOR (z, y, x, step->output)
        for (int first = 0; first < layer->channels; first += RUN) {
            const int count = sf_min(RUN, layer->channels - first);
            float pooled[RUN];
            for (int c = 0; c < RUN; c++)
                pooled[c] = highest ? -INFINITY : 0;
            FOR_EACH_IN_WINDOW (k, j, i, layer->kernel) {
                const float *pixel = tap(step, z, y, x, k, j, i);
                for (int c = 0; pixel && c < count; c++)
                    pooled[c] = highest ? sf_maxf(pooled[c], pixel[first + c])
                                        : pooled[c] + share * pixel[first + c];
            }
            sf_store(layer, pooled, count, sf_tensor_at(step->output, z, y, x) + first);
        }
    return SLICEFILL_OK;
}

SF_VECTORISED(slicefill_status, sf_plain_concat, (const sf_step *step), (step)) {
    FOR_EACH_IN_TENSOR (z, y, x, step->output) {
        float *output = sf_tensor_at(step->output, z, y, x);
        for (int i = 0; i < step->layer->input_count; i++) {
            const sf_tensor *input = step->inputs[i];
            sf_store(step->layer, sf_tensor_at(input, z, y, x), input->channels, output);
            output += input->channels;
        }
    }
    return SLICEFILL_OK;
}

/* Turns each input pixel into a block of pixels, whose sources lie `advance` channels apart. */
static SF_VECTORISED(slicefill_status, enlarge, (const sf_step *step, int advance),
                     (step, advance)) {
    const sf_layer *layer = step->layer;
    const int *scale = layer->scale;
    FOR_EACH_IN_TENSOR (z, y, x, step->inputs[0]) {
        const float *source = sf_tensor_at(step->inputs[0], z, y, x);
        FOR_EACH_IN_WINDOW (k, j, i, scale) {
            sf_store(
                layer, source, layer->channels,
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

SF_VECTORISED(slicefill_status, sf_plain_bilinear, (const sf_step *step), (step)) {
    const sf_layer *layer = step->layer;
    const sf_tensor *input = step->inputs[0];
    FOR_EACH_IN_TENSOR (z, y, x, step->output) {
        const sf_between down =
            sf_bilinear_source(step->above * layer->scale[1] + y, layer->scale[1], input->height);
        const sf_between across = sf_bilinear_source(x, layer->scale[2], input->width);
        const float *above = sf_tensor_at(input, z, down.before, across.before);
        const float *below = sf_tensor_at(input, z, down.after, across.before);
        const int right = (across.after - across.before) * layer->channels;
        for (int first = 0; first < layer->channels; first += RUN, above += RUN, below += RUN) {
            const int count = sf_min(RUN, layer->channels - first);
            float mixed[RUN];
            for (int c = 0; c < count; c++) {
                const float upper = above[c] + across.share * (above[right + c] - above[c]);
                const float lower = below[c] + across.share * (below[right + c] - below[c]);
                mixed[c] = upper + down.share * (lower - upper);
            }
            sf_store(layer, mixed, count, sf_tensor_at(step->output, z, y, x) + first);
        }
    }
    return SLICEFILL_OK;
}

SF_VECTORISED(slicefill_status, sf_plain_slice, (const sf_step *step), (step)) {
    const sf_layer *layer = step->layer;
    FOR_EACH_IN_TENSOR (z, y, x, step->output)
        sf_store(layer, sf_tensor_at(step->inputs[0], z, y, x) + layer->first, layer->channels,
                 sf_tensor_at(step->output, z, y, x));
    return SLICEFILL_OK;
}

/* A function or a product. */
SF_VECTORISED(slicefill_status, sf_plain_elementwise, (const sf_step *step), (step)) {
    const sf_layer *layer = step->layer;
    const int total = (int)sf_tensor_pixels(step->output) * layer->channels;
    for (int first = 0; first < total; first += RUN) {
        const int count = sf_min(RUN, total - first);
        const float *x = step->inputs[0]->values + first;
        float values[RUN];
/* A loop for each function, since one that chooses inside would not vectorise. */
#define APPLY(chosen)                                                                              \
    for (int i = 0; layer->function == (chosen) && i < count; i++)                                 \
    values[i] = sf_function_value(chosen, x[i], layer->low, layer->high)
        if (layer->op == SF_OP_PRODUCT) {
            for (int i = 0; i < count; i++)
                values[i] = x[i] * step->inputs[1]->values[first + i];
        } else {
            APPLY(SF_SIGMOID);
            APPLY(SF_TANH);
            APPLY(SF_GELU);
            APPLY(SF_SOFTSIGN);
            APPLY(SF_CLAMP);
        }
        sf_store(layer, values, count, step->output->values + first);
    }
    return SLICEFILL_OK;
}

SF_VECTORISED(slicefill_status, sf_plain_previous, (const sf_step *step), (step)) {
    const sf_tensor *input = step->inputs[0];
    const int plane = input->height * input->width * input->channels;
    const int rest = (input->depth - 1) * plane;
    sf_store(step->layer, step->remembered, plane, step->output->values);
    sf_store(step->layer, input->values, rest, step->output->values + plane);
    memcpy(step->remembered, input->values + rest, (size_t)plane * sizeof(float));
    return SLICEFILL_OK;
}

const sf_backend sf_plain_backend = {.name = "plain", .operations = SF_PLAIN_OPERATIONS_WITH(conv)};

/* The kernel that ends every layer, a group of channels for each thread. */
#ifndef SF_KERNELS_LAYERS_H
#define SF_KERNELS_LAYERS_H

#include "device/kernels/norms.h"

SF_SHARED void sf_pool_group(const sf_launch *launch, sf_position at, int group,
                             float pooled[SF_GROUP]) {
    const int *kernel = launch->layer.kernel, *stride = launch->layer.stride;
    const bool mean = launch->layer.op == SF_OP_MEAN_POOL;
    const float share = 1 / (float)(kernel[0] * kernel[1] * kernel[2]);
    for (int k = 0; k < kernel[0]; k++)
        for (int j = 0; j < kernel[1]; j++)
            for (int i = 0; i < kernel[2]; i++) {
                const sf_channel_group seen =
                    sf_groups_at(launch->inputs, at.item, at.z * stride[0] + k,
                                 at.y * stride[1] + j, at.x * stride[2] + i)[group];
                SF_UNROLLED
                for (int c = 0; c < SF_GROUP; c++) {
                    const float value = sf_from_half(seen.halves[c]);
                    if (mean)
                        pooled[c] += share * value;
                    else if (k + j + i == 0 || value > pooled[c] || isnan(value))
                        pooled[c] = value; /* a NaN stays, to tell of an overflow */
                }
            }
}

SF_SHARED void sf_bilinear_group(const sf_launch *launch, sf_position at, int group,
                                 float values[SF_GROUP]) {
    const sf_card_tensor *input = launch->inputs;
    const int *scale = launch->layer.scale;
    /* With a constant scale, the divisions in it become shifts. */
    const sf_between y = scale[1] == 2 ? sf_bilinear_source(at.y, 2, input->size[1])
                                       : sf_bilinear_source(at.y, scale[1], input->size[1]);
    const sf_between x = scale[2] == 2 ? sf_bilinear_source(at.x, 2, input->size[2])
                                       : sf_bilinear_source(at.x, scale[2], input->size[2]);
    SF_UNROLLED
    for (int corner = 0; corner < 4; corner++) {
        const bool below = corner / 2, right = corner % 2;
        const float weight = (below ? y.share : 1 - y.share) * (right ? x.share : 1 - x.share);
        const sf_channel_group seen = sf_groups_at(input, at.item, at.z, below ? y.after : y.before,
                                                   right ? x.after : x.before)[group];
        SF_UNROLLED
        for (int c = 0; c < SF_GROUP; c++)
            values[c] = fmaf(weight, sf_from_half(seen.halves[c]), values[c]);
    }
}

/* For the operations that only move values. */
SF_SHARED void sf_gather_group(const sf_launch *launch, sf_position at, int group,
                               float values[SF_GROUP]) {
    const sf_layer *layer = &launch->layer;
    const int *scale = layer->scale;
    const sf_position from = {at.item, sf_quotient(at.z, scale[0]) - (layer->op == SF_OP_PREVIOUS),
                              sf_quotient(at.y, scale[1]), sf_quotient(at.x, scale[2])};
    int first = layer->first + group * SF_GROUP;
    if (layer->op == SF_OP_DEPTH_TO_SPACE) {
        const int z = at.z - from.z * scale[0], y = at.y - from.y * scale[1];
        first += ((z * scale[1] + y) * scale[2] + at.x - from.x * scale[2]) * layer->channels;
    }
    for (int i = 0; from.z >= 0 && i < layer->input_count; i++) {
        const sf_card_tensor *input = &launch->inputs[i];
        sf_add_channels(values, sf_groups_at(input, from.item, from.z, from.y, from.x),
                        input->channels, first);
        first -= input->channels;
    }
}

SF_SHARED void sf_product_group(const sf_launch *launch, int element, float values[SF_GROUP]) {
    const sf_channel_group a = launch->inputs[0].values[element],
                           b = launch->inputs[1].values[element];
    SF_UNROLLED
    for (int i = 0; i < SF_GROUP; i++)
        values[i] = sf_from_half(a.halves[i]) * sf_from_half(b.halves[i]);
}

SF_SHARED void sf_function_group(const sf_launch *launch, int element, float values[SF_GROUP]) {
    const sf_layer *layer = &launch->layer;
    sf_add_group(values, &launch->inputs[0].values[element]);
    SF_UNROLLED
    for (int i = 0; i < SF_GROUP; i++)
        if (!isnan(values[i]))
            values[i] = sf_function_value(layer->function, values[i], layer->low, layer->high);
}

SF_SHARED void sf_layer_element(const sf_launch *launch, int element) {
    const sf_card_tensor *output = &launch->output;
    const int pixel = sf_quotient(element, output->groups),
              group = element - pixel * output->groups;
    const sf_position at = sf_position_of(output, pixel);
    float values[SF_GROUP] = {0};
    switch (launch->layer.op) {
    case SF_OP_CONV:
        sf_add_group(values, &output->values[element]);
        sf_add_group(values, &launch->bias[group]);
        break;
    case SF_OP_ATTENTION:
        sf_add_group(values, &output->values[element]);
        break;
    case SF_OP_MAX_POOL:
    case SF_OP_MEAN_POOL:
        sf_pool_group(launch, at, group, values);
        break;
    case SF_OP_BILINEAR:
        sf_bilinear_group(launch, at, group, values);
        break;
    case SF_OP_PRODUCT:
        sf_product_group(launch, element, values);
        break;
    case SF_OP_FUNCTION:
        sf_function_group(launch, element, values);
        break;
    case SF_OP_NORM:
        sf_norm_group(launch, at.item * output->size[0] + at.z, pixel, group, values);
        break;
    default:
        sf_gather_group(launch, at, group, values);
    }
    sf_finish_group(launch, at, element, group, values);
}

SF_SHARED void sf_gutter_element(const sf_launch *launch, int pixel) {
    const sf_card_tensor *output = &launch->output;
    if (sf_owner_of(launch, sf_position_of(output, pixel)) < 0)
        sf_clear_pixel(output, &output->values[pixel * output->groups]);
}

#endif

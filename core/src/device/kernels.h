/* Our own kernels, one element at a time. gpu/ runs them on the card, and the tests on the host. */
#ifndef SF_KERNELS_H
#define SF_KERNELS_H

#include "device/launch.h"
#include "methods/deep/feature_pixel.h"

typedef struct {
    int item, z, y, x;
} sf_position;

SF_SHARED sf_position sf_position_of(const sf_card_tensor *tensor, unsigned pixel) {
    const unsigned depth = tensor->size[0], height = tensor->size[1], width = tensor->size[2];
    const unsigned row = pixel / width, plane = row / height;
    const sf_position at = {(int)(plane / depth), (int)(plane % depth), (int)(row % height),
                            (int)(pixel % width)};
    return at;
}

SF_SHARED const sf_channel_group *sf_groups_at(const sf_card_tensor *tensor, int item, int z, int y,
                                               int x) {
    const int *size = tensor->size;
    return tensor->values +
           ((((size_t)item * size[0] + z) * size[1] + y) * size[2] + x) * tensor->groups;
}

/* The placement that a pixel of the output belongs to; -1 in a gutter. */
SF_SHARED int sf_owner_of(const sf_launch *launch, sf_position at) {
    if (!launch->owners)
        return at.item;
    const int columns = launch->output.size[2] / launch->cell[1];
    return launch->owners[at.y / launch->cell[0] * columns + at.x / launch->cell[1]];
}

SF_SHARED void sf_add_group(float sums[SF_GROUP], const sf_channel_group *from) {
    const sf_channel_group group = *from;
    SF_UNROLLED
    for (int i = 0; i < SF_GROUP; i++)
        sums[i] += sf_from_half(group.halves[i]);
}

/* Adds those of a pixel's `channels` that lie among the eight from `first`, which may be negative.
 */
SF_SHARED void sf_add_channels(float sums[SF_GROUP], const sf_channel_group *pixel, int channels,
                               int first) {
    if (first % SF_GROUP == 0) {
        if (first >= 0 && first < channels)
            sf_add_group(sums, &pixel[first / SF_GROUP]);
        return;
    }
    SF_UNROLLED
    for (int i = 0; i < SF_GROUP; i++)
        if (first + i >= 0 && first + i < channels)
            sums[i] += sf_from_half(pixel[(first + i) / SF_GROUP].halves[(first + i) % SF_GROUP]);
}

/* Writes the first `count` values, and zeros for the rest of the group. */
SF_SHARED void sf_store_group(sf_channel_group *to, const float *values, int count) {
    sf_channel_group group;
    SF_UNROLLED
    for (int i = 0; i < SF_GROUP; i++)
        group.halves[i] = i < count ? sf_to_half(values[i]) : 0;
    *to = group;
}

SF_SHARED void sf_input_element(const sf_launch *launch, unsigned pixel) {
    const sf_card_tensor *tensor = &launch->output;
    const sf_position at = sf_position_of(tensor, pixel);
    const int owner = sf_owner_of(launch, at);
    sf_channel_group *to = tensor->values + (size_t)pixel * tensor->groups;
    if (owner < 0) {
        for (int group = 0; group < tensor->groups; group++)
            sf_store_group(&to[group], NULL, 0);
        return;
    }
    const sf_placement *placed = (const sf_placement *)launch->upload + owner;
    const char *source = launch->upload + placed->sources[0];
    const int x = at.x - placed->x, y = at.y - placed->y;
    if (placed->kind == SF_FROM_VALUES) {
        const size_t index = ((size_t)at.z * placed->height + y) * placed->width + x;
        const float *values = (const float *)source + index * tensor->channels;
        for (int first = 0; first < tensor->channels; first += SF_GROUP)
            sf_store_group(to++, values + first, tensor->channels - first);
        return;
    }
    const float *planes[SF_GIVEN_PLANES];
    SF_UNROLLED
    for (int plane = 0; plane < SF_GIVEN_PLANES; plane++)
        planes[plane] = (const float *)(launch->upload + placed->sources[1 + plane]);
    float features[SF_FEATURE_COUNT];
    sf_feature_pixel((const sf_feature_recipe *)source, planes, x, y, features);
    SF_UNROLLED
    for (int first = 0; first < SF_FEATURE_COUNT; first += SF_GROUP)
        sf_store_group(to++, features + first, SF_FEATURE_COUNT - first);
}

SF_SHARED void sf_pool_group(const sf_launch *launch, sf_position at, int group,
                             float highest[SF_GROUP]) {
    const int *kernel = launch->layer.kernel, *stride = launch->layer.stride;
    for (int k = 0; k < kernel[0]; k++)
        for (int j = 0; j < kernel[1]; j++)
            for (int i = 0; i < kernel[2]; i++) {
                const sf_channel_group seen =
                    sf_groups_at(launch->inputs, at.item, at.z * stride[0] + k,
                                 at.y * stride[1] + j, at.x * stride[2] + i)[group];
                SF_UNROLLED
                for (int c = 0; c < SF_GROUP; c++) {
                    const float value = sf_from_half(seen.halves[c]);
                    if (k + j + i == 0 || value > highest[c] || isnan(value))
                        highest[c] = value; /* a NaN stays, to tell of an overflow */
                }
            }
}

/* A copy, a concatenation, an upsampling or depth to space: all only move values. */
SF_SHARED void sf_gather_group(const sf_launch *launch, sf_position at, int group,
                               float values[SF_GROUP]) {
    const int *scale = launch->layer.scale;
    int first = group * SF_GROUP;
    if (launch->layer.op == SF_OP_DEPTH_TO_SPACE)
        first += ((at.z % scale[0] * scale[1] + at.y % scale[1]) * scale[2] + at.x % scale[2]) *
                 launch->output.channels;
    for (int i = 0; i < launch->layer.input_count; i++) {
        const sf_card_tensor *input = &launch->inputs[i];
        sf_add_channels(
            values, sf_groups_at(input, at.item, at.z / scale[0], at.y / scale[1], at.x / scale[2]),
            input->channels, first);
        first -= input->channels;
    }
}

SF_SHARED void sf_layer_element(const sf_launch *launch, unsigned element) {
    const sf_card_tensor *output = &launch->output;
    const sf_position at = sf_position_of(output, element / output->groups);
    const int group = (int)(element % output->groups);
    float values[SF_GROUP] = {0};
    if (launch->layer.op == SF_OP_CONV) {
        sf_add_group(values, &output->values[element]);
        sf_add_group(values, &launch->bias[group]);
    } else if (launch->layer.op == SF_OP_MAX_POOL) {
        sf_pool_group(launch, at, group, values);
    } else {
        sf_gather_group(launch, at, group, values);
    }
    if (launch->addend)
        sf_add_group(values, &launch->addend[element]);
    SF_UNROLLED
    for (int i = 0; i < SF_GROUP; i++)
        values[i] = launch->layer.relu && values[i] < 0 ? 0 : values[i];
    sf_store_group(&output->values[element], values,
                   sf_owner_of(launch, at) < 0 ? 0 : output->channels - group * SF_GROUP);
}

SF_SHARED void sf_gutter_element(const sf_launch *launch, unsigned element) {
    const sf_card_tensor *output = &launch->output;
    if (sf_owner_of(launch, sf_position_of(output, element / output->groups)) < 0)
        sf_store_group(&output->values[element], NULL, 0);
}

SF_SHARED void sf_output_element(const sf_launch *launch, unsigned pixel) {
    const sf_card_tensor *output = &launch->output;
    const sf_channel_group *from = output->values + (size_t)pixel * output->groups;
    for (int c = 0; c < output->channels; c++)
        launch->floats[(size_t)pixel * output->channels + c] =
            sf_from_half(from[c / SF_GROUP].halves[c % SF_GROUP]);
}

/* `kernel` is the launch's own, given apart so that nvcc can compile each one by itself. */
SF_SHARED void sf_kernel_element(sf_kernel kernel, const sf_launch *launch, unsigned element) {
    if (kernel == SF_KERNEL_INPUT)
        sf_input_element(launch, element);
    else if (kernel == SF_KERNEL_LAYER)
        sf_layer_element(launch, element);
    else if (kernel == SF_KERNEL_GUTTERS)
        sf_gutter_element(launch, element);
    else
        sf_output_element(launch, element);
}

#endif

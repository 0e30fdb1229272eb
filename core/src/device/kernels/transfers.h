/* The kernels that make a batch's input and hand over its output, a pixel for each thread. */
#ifndef SF_KERNELS_TRANSFERS_H
#define SF_KERNELS_TRANSFERS_H

#include "device/kernels/values.h"
#include "methods/deep/feature_pixel.h"

SF_SHARED void sf_input_element(const sf_launch *launch, int pixel) {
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

SF_SHARED void sf_output_element(const sf_launch *launch, int pixel) {
    const sf_card_tensor *output = &launch->output;
    const sf_channel_group *from = output->values + (size_t)pixel * output->groups;
    for (int c = 0; c < output->channels; c++)
        launch->floats[(size_t)pixel * output->channels + c] =
            sf_from_half(from[c / SF_GROUP].halves[c % SF_GROUP]);
}

#endif

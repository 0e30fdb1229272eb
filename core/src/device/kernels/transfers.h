/* The kernels that make a batch's input and hand over its output, a pixel for each thread. */
#ifndef SF_KERNELS_TRANSFERS_H
#define SF_KERNELS_TRANSFERS_H

#include "device/kernels/values.h"

SF_SHARED void sf_input_element(const sf_launch *launch, int pixel) {
    const sf_card_tensor *tensor = &launch->output;
    const sf_position at = sf_position_of(tensor, pixel);
    const int owner = sf_owner_of(launch, at);
    sf_channel_group *to = tensor->values + (size_t)pixel * tensor->groups;
    if (owner < 0) {
        sf_clear_pixel(tensor, to);
        return;
    }
    const sf_placement *placed = (const sf_placement *)launch->upload + owner;
    const int index = (at.z * placed->height + at.y - placed->y) * placed->width + at.x - placed->x;
    const float *values =
        (const float *)(launch->upload + placed->sources[0]) + index * tensor->channels;
    for (int first = 0; first < tensor->channels; first += SF_GROUP)
        sf_store_group(to++, values + first, tensor->channels - first);
}

SF_SHARED void sf_output_element(const sf_launch *launch, int pixel) {
    const sf_card_tensor *output = &launch->output;
    const sf_channel_group *from = output->values + (size_t)pixel * output->groups;
    for (int c = 0; c < output->channels; c++)
        launch->floats[(size_t)pixel * output->channels + c] =
            sf_from_half(from[c / SF_GROUP].halves[c % SF_GROUP]);
}

#endif

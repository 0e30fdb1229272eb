/* Our own kernels, one thread at a time. gpu/ runs them on the card, and the tests on the host. */
#ifndef SF_KERNELS_H
#define SF_KERNELS_H

#include "device/kernels/features.h"
#include "device/kernels/layers.h"
#include "device/kernels/separable.h"
#include "device/kernels/softmax.h"
#include "device/kernels/transfers.h"

typedef struct {
    int blocks, phases;
    size_t shared_bytes; /* of a block */
} sf_grid;

/* Of a kernel whose threads work alone. `kernel` is the launch's own here and below, given apart so
 * that nvcc can compile each one by itself. */
SF_EITHER int sf_kernel_elements(sf_kernel kernel, const sf_launch *launch) {
    const sf_card_tensor *output = &launch->output;
    if (kernel == SF_KERNEL_FEATURES)
        return output->count * sf_tiles_along(output->size[1], SF_STRIP) * output->size[2];
    if (kernel == SF_KERNEL_SUMS)
        return sf_card_planes(output) * sf_norm_runs(launch) * output->groups;
    return (int)sf_card_pixels(output) * (kernel == SF_KERNEL_LAYER ? output->groups : 1);
}

SF_EITHER sf_grid sf_kernel_grid(sf_kernel kernel, const sf_launch *launch) {
    const int *size = launch->output.size;
    sf_grid grid = {sf_tiles_along(sf_kernel_elements(kernel, launch), SF_BLOCK), 1, 0};
    if (kernel == SF_KERNEL_MOMENTS) {
        grid.blocks = sf_tiles_along(sf_norm_sets(launch), SF_TEAMS);
        grid.phases = 2;
        grid.shared_bytes = SF_BLOCK * sizeof(sf_sums);
    } else if (kernel == SF_KERNEL_SOFTMAX) {
        grid.blocks = sf_tiles_along(sf_score_rows(launch), SF_TEAMS);
        grid.phases = SF_SOFTMAX_PHASES;
        grid.shared_bytes = 2 * sizeof(float) * SF_BLOCK;
    } else if (kernel == SF_KERNEL_SEPARABLE) {
        grid.blocks = sf_card_planes(&launch->output) * sf_tiles_along(size[1], SF_TEAMS) *
                      sf_tiles_along(size[2], SF_TEAM);
        grid.phases = 2 * launch->inputs[0].channels;
        grid.shared_bytes = sf_separable_shared_bytes(launch->layer.taps);
    }
    return grid;
}

SF_SHARED void sf_kernel_step(sf_kernel kernel, const sf_launch *launch, sf_thread self) {
    const int element = self.block * SF_BLOCK + self.thread;
    if (kernel == SF_KERNEL_MOMENTS)
        sf_moments_step(launch, self);
    else if (kernel == SF_KERNEL_SOFTMAX)
        sf_softmax_step(launch, self);
    else if (kernel == SF_KERNEL_SEPARABLE)
        sf_separable_step(launch, self);
    else if (element >= sf_kernel_elements(kernel, launch))
        return;
    else if (kernel == SF_KERNEL_INPUT)
        sf_input_element(launch, element);
    else if (kernel == SF_KERNEL_FEATURES)
        sf_features_element(launch, element);
    else if (kernel == SF_KERNEL_LAYER)
        sf_layer_element(launch, element);
    else if (kernel == SF_KERNEL_GUTTERS)
        sf_gutter_element(launch, element);
    else if (kernel == SF_KERNEL_SUMS)
        sf_sums_element(launch, element);
    else
        sf_output_element(launch, element);
}

#endif

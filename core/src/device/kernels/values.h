/* How kernels find, read and write a tensor's values. No tensor has more than INT_MAX of them. */
#ifndef SF_KERNELS_VALUES_H
#define SF_KERNELS_VALUES_H

#include "device/launch.h"

/* A kernel runs in blocks of threads, and in phases: a block ends each before it starts the next,
 * and only what it leaves in its shared memory lasts. A team is a warp's worth of a block. */
enum { SF_BLOCK = 128, SF_TEAM = 32, SF_TEAMS = SF_BLOCK / SF_TEAM };

typedef struct {
    int block, thread, phase;
    void *shared;
} sf_thread;

typedef struct {
    int item, z, y, x;
} sf_position;

SF_EITHER int sf_tiles_along(int length, int tile) {
    return (length + tile - 1) / tile;
}

/* Most sizes are powers of two, and a card takes some twenty instructions to divide. */
SF_SHARED int sf_quotient(int value, int divisor) {
#ifdef __CUDACC__
    if (!(divisor & (divisor - 1)))
        return value >> (31 - __clz(divisor));
#endif
    return (int)((unsigned)value / (unsigned)divisor);
}

SF_SHARED sf_position sf_position_of(const sf_card_tensor *tensor, int pixel) {
    const int *size = tensor->size;
    const int row = sf_quotient(pixel, size[2]), plane = sf_quotient(row, size[1]);
    const int item = sf_quotient(plane, size[0]);
    const sf_position at = {item, plane - item * size[0], row - plane * size[1],
                            pixel - row * size[2]};
    return at;
}

SF_SHARED sf_channel_group *sf_groups_at(const sf_card_tensor *tensor, int item, int z, int y,
                                         int x) {
    const int *size = tensor->size;
    return tensor->values + (((item * size[0] + z) * size[1] + y) * size[2] + x) * tensor->groups;
}

/* The placement that a pixel of the output belongs to; -1 in a gutter. */
SF_SHARED int sf_owner_of(const sf_launch *launch, sf_position at) {
    if (!launch->owners)
        return at.item;
    const int columns = sf_quotient(launch->output.size[2], launch->cell[1]);
    return launch
        ->owners[sf_quotient(at.y, launch->cell[0]) * columns + sf_quotient(at.x, launch->cell[1])];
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

SF_SHARED void sf_clear_pixel(const sf_card_tensor *tensor, sf_channel_group *pixel) {
    for (int group = 0; group < tensor->groups; group++)
        sf_store_group(&pixel[group], NULL, 0);
}

/* Adds the addend, applies the ReLU, and writes one group of the output, or zeros in a gutter. */
SF_SHARED void sf_finish_group(const sf_launch *launch, sf_position at, int element, int group,
                               float values[SF_GROUP]) {
    if (launch->addend)
        sf_add_group(values, &launch->addend[element]);
    SF_UNROLLED
    for (int i = 0; i < SF_GROUP; i++)
        values[i] = launch->layer.relu && values[i] < 0 ? 0 : values[i];
    sf_store_group(&launch->output.values[element], values,
                   sf_owner_of(launch, at) < 0 ? 0 : launch->output.channels - group * SF_GROUP);
}

#endif

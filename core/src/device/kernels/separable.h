/* The local separable convolution. A block makes a tile of pixels, a row for each team. For each
 * image in turn it loads the tile's surroundings and kernels, and then filters. */
#ifndef SF_KERNELS_SEPARABLE_H
#define SF_KERNELS_SEPARABLE_H

#include "device/kernels/values.h"

/* Horizontal taps that a thread holds in registers. It wastes little of 5, 17 or 51. */
enum { SF_HELD_TAPS = 6 };

/* The pixels of the image that a tile sees. */
SF_EITHER int sf_seen_width(int taps) {
    return SF_TEAM + (taps + SF_HELD_TAPS - 1) / SF_HELD_TAPS * SF_HELD_TAPS - 1;
}

SF_EITHER int sf_seen_height(int taps) {
    return SF_TEAMS + taps - 1;
}

/* Shared memory has each thread's sum, each thread's taps, and what the tile sees. */
SF_EITHER size_t sf_separable_shared_bytes(int taps) {
    const int halves = SF_BLOCK * 2 * taps + sf_seen_width(taps) * sf_seen_height(taps);
    return SF_BLOCK * sizeof(float) + (size_t)halves * sizeof(sf_half);
}

SF_SHARED int sf_within(int position, int length) {
    return position < 0 ? 0 : position < length ? position : length - 1;
}

SF_SHARED const sf_half *sf_channels_at(const sf_card_tensor *tensor, sf_position at) {
    return (const sf_half *)sf_groups_at(tensor, at.item, at.z, sf_within(at.y, tensor->size[1]),
                                         sf_within(at.x, tensor->size[2]));
}

/* `row` is the first pixel of the thread's team, and `taps` that pixel's. */
SF_SHARED void sf_separable_load(const sf_launch *launch, sf_thread self, sf_position row,
                                 sf_half *taps, sf_half *seen) {
    const int count = launch->layer.taps, image = self.phase / 2;
    const int team = self.thread / SF_TEAM, member = self.thread % SF_TEAM;
    const int inside = launch->output.size[2] - row.x, step = launch->inputs[1].groups * SF_GROUP;
    const sf_half *kernels = sf_channels_at(&launch->inputs[1], row) + image * 2 * count;
    for (int i = member; i < 2 * count; i += SF_TEAM) {
        SF_UNROLLED
        for (int x = 0; x < SF_TEAM; x++)
            taps[x * 2 * count + i] = x < inside ? kernels[x * step + i] : 0;
    }
    const int width = sf_seen_width(count);
    for (int y = team; y < sf_seen_height(count); y += SF_TEAMS)
        for (int x = member; x < width; x += SF_TEAM) {
            const sf_position from = {row.item, row.z, row.y - team + y - count / 2,
                                      row.x + x - count / 2};
            seen[y * width + x] = sf_channels_at(launch->inputs, from)[image];
        }
}

/* `taps` are the pixel's, and `seen` points at the corner of its window. */
SF_SHARED float sf_separable_filter(const sf_half *taps, int count, const sf_half *seen,
                                    float level) {
    const int width = sf_seen_width(count);
    float sum = 0;
    for (int first = 0; first < count; first += SF_HELD_TAPS) {
        float across[SF_HELD_TAPS], start = 0;
        SF_UNROLLED
        for (int i = 0; i < SF_HELD_TAPS; i++) {
            across[i] = first + i < count ? sf_from_half(taps[count + first + i]) : 0;
            start -= across[i] * level;
        }
        for (int y = 0; y < count; y++) {
            float row = start;
            SF_UNROLLED
            for (int i = 0; i < SF_HELD_TAPS; i++)
                row = fmaf(across[i], sf_from_half(seen[y * width + first + i]), row);
            sum = fmaf(sf_from_half(taps[y]), row, sum);
        }
    }
    return sum;
}

SF_SHARED void sf_separable_step(const sf_launch *launch, sf_thread self) {
    const sf_card_tensor *output = &launch->output;
    const int count = launch->layer.taps, team = self.thread / SF_TEAM,
              member = self.thread % SF_TEAM;
    const sf_card_tensor tiles = {output->count,
                                  {output->size[0], sf_tiles_along(output->size[1], SF_TEAMS),
                                   sf_tiles_along(output->size[2], SF_TEAM)},
                                  0,
                                  0,
                                  NULL};
    sf_position at = sf_position_of(&tiles, self.block);
    at.y = at.y * SF_TEAMS + team;
    at.x *= SF_TEAM;
    float *sum = (float *)self.shared + self.thread;
    sf_half *taps = (sf_half *)((float *)self.shared + SF_BLOCK),
            *seen = taps + SF_BLOCK * 2 * count;
    if (self.phase % 2 == 0) {
        sf_separable_load(launch, self, at, taps + team * SF_TEAM * 2 * count, seen);
        return;
    }
    at.x += member;
    if (at.y >= output->size[1] || at.x >= output->size[2])
        return;
    const float level = sf_from_half(*sf_channels_at(&launch->inputs[2], at));
    float values[SF_GROUP] = {self.phase > 1 ? *sum : 0};
    *sum = values[0] += sf_separable_filter(taps + self.thread * 2 * count, count,
                                            seen + team * sf_seen_width(count) + member, level);
    if (self.phase / 2 == launch->inputs[0].channels - 1)
        sf_finish_group(launch, at,
                        (int)(sf_groups_at(output, at.item, at.z, at.y, at.x) - output->values), 0,
                        values);
}

#endif

/* The local separable convolution. Neighbouring pixels lie along the vector lanes, so each tap is
 * one multiplication for all of them. A tile at a time, its images and kernels are laid out so. */
#include "network/pixels.h"
#include "network/plain.h"

#include <stdalign.h>

enum { TILE_WIDTH = 32, TILE_HEIGHT = 16, MARGINS = SF_MAX_TAPS - 1 };

typedef float lanes[TILE_WIDTH];
typedef float patch_row[TILE_WIDTH + MARGINS];

typedef struct {
    int z, y, x, height, width;
} tile;

/* One channel of the images under a tile's kernels. Edge pixels repeat outwards. */
static inline void copy_patch(const sf_step *step, int channel, tile at, patch_row *patch) {
    const sf_tensor *images = step->inputs[0];
    const int taps = step->layer->taps;
    for (int j = 0; j < at.height + taps - 1; j++) {
        const int y = sf_clamp(step->above + at.y + j - taps / 2, 0, images->height - 1);
        const float *row = sf_tensor_at(images, at.z, y, 0) + channel;
        for (int i = 0; i < TILE_WIDTH + taps - 1; i++)
            patch[j][i] =
                row[sf_clamp(at.x + i - taps / 2, 0, images->width - 1) * images->channels];
    }
}

/* `count` channels of `width` pixels, each channel along the lanes. The other lanes are left. */
static inline void transpose(const float *restrict pixels, int pitch, int width, int count,
                             lanes *restrict channels) {
    for (int i = 0; i < width; i++)
        for (int c = 0; c < count; c++)
            channels[c][i] = pixels[i * pitch + c];
}

/* Adds one row of results to `sums`. `patch` starts at the kernels' top row. */
static SF_VECTORISED(void, filter,
                     (patch_row *restrict patch, lanes *restrict kernels,
                      const float *restrict level, int taps, float *restrict sums),
                     (patch, kernels, level, taps, sums)) {
    lanes *vertical = kernels, *horizontal = kernels + taps;
    for (int j = 0; j < taps; j++) {
        lanes row = {0};
        for (int i = 0; i < taps; i++)
            for (int x = 0; x < TILE_WIDTH; x++)
                row[x] += horizontal[i][x] * (patch[j][i + x] - level[x]);
        for (int x = 0; x < TILE_WIDTH; x++)
            sums[x] += vertical[j][x] * row[x];
    }
}

static SF_VECTORISED(void, filter_tile, (const sf_step *step, tile at), (step, at)) {
    const sf_tensor *images = step->inputs[0], *kernels = step->inputs[1];
    const int taps = step->layer->taps;
    patch_row patch[TILE_HEIGHT + MARGINS] = {0};
    alignas(64) lanes own[2 * SF_MAX_TAPS] = {0}, level = {0}, sums[TILE_HEIGHT] = {0};
    for (int image = 0; image < images->channels; image++) {
        copy_patch(step, image, at, patch);
        for (int j = 0; j < at.height; j++) {
            const float *first = sf_tensor_at(kernels, at.z, at.y + j, at.x) + image * 2 * taps;
            transpose(first, kernels->channels, at.width, 2 * taps, own);
            transpose(sf_tensor_at(step->inputs[2], at.z, at.y + j, at.x), 1, at.width, 1, &level);
            filter(patch + j, own, level, taps, sums[j]);
        }
    }
    for (int j = 0; j < at.height; j++)
        sf_store(step->layer, sums[j], at.width, sf_tensor_at(step->output, at.z, at.y + j, at.x));
}

slicefill_status sf_plain_local_separable(const sf_step *step) {
    const int height = step->output->height, width = step->output->width;
    for (int z = 0; z < step->output->depth; z++)
        for (int y = 0; y < height; y += TILE_HEIGHT)
            for (int x = 0; x < width; x += TILE_WIDTH)
                filter_tile(step, (tile){z, y, x, sf_min(TILE_HEIGHT, height - y),
                                         sf_min(TILE_WIDTH, width - x)});
    return SLICEFILL_OK;
}

#include "network/winograd.h"

#include "base/numeric.h"

/* Channels go LANES at a time. Weights grow fourfold, so large layers would not stay in cache. */
enum { SIDE = 4, SPAN = 6, LANES = 16, MOST_CHANNELS = 512, MOST_PAIRS = 256 * 256 };

bool sf_winograd_suits(const sf_layer *layer, int channels) {
    for (int axis = 1; axis < 3; axis++)
        if (layer->kernel[axis] != 3 || layer->stride[axis] != 1)
            return false;
    return channels >= LANES && channels <= MOST_CHANNELS && layer->channels % LANES == 0 &&
           (int64_t)layer->kernel[0] * channels * layer->channels <= MOST_PAIRS;
}

SF_VECTORISED(void, sf_winograd_weights,
              (const sf_layer *layer, int taken, float *restrict weights),
              (layer, taken, weights)) {
    static const float spreading[SPAN][3] = {{1 / 4.f, 0, 0},
                                             {-1 / 6.f, -1 / 6.f, -1 / 6.f},
                                             {-1 / 6.f, 1 / 6.f, -1 / 6.f},
                                             {1 / 24.f, 1 / 12.f, 1 / 6.f},
                                             {1 / 24.f, -1 / 12.f, 1 / 6.f},
                                             {0, 0, 1}};
    const int channels = taken / layer->kernel[0], given = layer->channels, tap = channels * given;
    for (int from = 0; from < taken; from++) {
        const float *own = layer->weights + from / channels * 9 * tap + from % channels * given;
        for (int point = 0; point < SF_WINOGRAD_POINTS; point++, weights += given) {
            const float *down = spreading[point / SPAN], *across = spreading[point % SPAN];
            for (int c = 0; c < given; c++) {
                float sum = 0;
                for (int i = 0; i < 9; i++)
                    sum += down[i / 3] * across[i % 3] * own[i * tap + c];
                weights[c] = sum;
            }
        }
    }
}

static size_t tiles_along(int length) {
    return ((size_t)length + SIDE - 1) / SIDE;
}

size_t sf_winograd_tiles(const sf_tensor *output) {
    return (size_t)output->depth * tiles_along(output->height) * tiles_along(output->width);
}

typedef struct {
    int z, y, x;
} corner;

static corner corner_of(const sf_tensor *output, size_t tile) {
    const size_t across = tiles_along(output->width), down = tiles_along(output->height);
    return (corner){(int)(tile / across / down), (int)(tile / across % down) * SIDE,
                    (int)(tile % across) * SIDE};
}

/* Six values along a row or a column, from `d`, become six points `step` floats apart. */
static inline void spread_line(const float *const d[SPAN], int first, float *to, int step) {
    SF_EACH_LANE (c, LANES) {
        const int i = first + c;
        const float d0 = d[0][i], d1 = d[1][i], d2 = d[2][i];
        const float d3 = d[3][i], d4 = d[4][i], d5 = d[5][i];
        const float even = d4 - 4 * d2, odd = d3 - 4 * d1, outer = d4 - d2, inner = d3 - d1;
        to[c] = 4 * (d0 - d2) + outer;
        to[c + step] = even + odd;
        to[c + 2 * step] = even - odd;
        to[c + 3 * step] = outer + 2 * inner;
        to[c + 4 * step] = outer - 2 * inner;
        to[c + 5 * step] = (d5 - d3) - 4 * inner;
    }
}

/* Points at the 6 x 6 input pixels from `at`, or at zeros for those in the padding. */
static inline void find_pixels(const sf_tensor *input, corner at, const float *pixels[SPAN][SPAN]) {
    static const float zeros[MOST_CHANNELS];
    for (int j = 0; j < SPAN; j++) {
        const bool inside =
            at.z >= 0 && at.z < input->depth && at.y + j >= 0 && at.y + j < input->height;
        const float *line = inside ? sf_tensor_at(input, at.z, at.y + j, 0) : NULL;
        for (int i = 0; i < SPAN; i++)
            pixels[j][i] = inside && at.x + i >= 0 && at.x + i < input->width
                               ? line + (size_t)(at.x + i) * (size_t)input->channels
                               : zeros;
    }
}

SF_VECTORISED(void, sf_winograd_spread, (const sf_step *step, size_t first, int count, float *rows),
              (step, first, count, rows)) {
    const sf_layer *layer = step->layer;
    const int channels = step->inputs[0]->channels, taken = layer->kernel[0] * channels;
    for (int tile = 0; tile < count; tile++, rows += SF_WINOGRAD_POINTS * taken) {
        const corner at = corner_of(step->output, first + (size_t)tile);
        for (int k = 0; k < layer->kernel[0]; k++) {
            const float *pixels[SPAN][SPAN];
            find_pixels(step->inputs[0],
                        (corner){at.z * layer->stride[0] - layer->padding[0] + k,
                                 at.y - layer->padding[1], at.x - layer->padding[2]},
                        pixels);
            for (int next = 0; next < channels; next += LANES) {
                const int c = sf_min(next, channels - LANES); /* the last lanes may overlap */
                _Alignas(64) float across[SPAN][SPAN][LANES];
                for (int j = 0; j < SPAN; j++)
                    spread_line(pixels[j], c, across[j][0], LANES);
                const float *const lines[SPAN] = {across[0][0], across[1][0], across[2][0],
                                                  across[3][0], across[4][0], across[5][0]};
                for (int i = 0; i < SPAN; i++)
                    spread_line(lines, i * LANES, rows + i * taken + k * channels + c,
                                SPAN * taken);
            }
        }
    }
}

/* Six points, `step` floats apart, become four values that are `to_step` apart. */
static inline void collect_line(const float *m, int step, float *to, int to_step) {
    SF_EACH_LANE (c, LANES) {
        const float sum = m[c + step] + m[c + 2 * step],
                    far_sum = m[c + 3 * step] + m[c + 4 * step];
        const float rest = m[c + step] - m[c + 2 * step];
        const float far_rest = m[c + 3 * step] - m[c + 4 * step];
        const float first = m[c], last = m[c + 5 * step];
        to[c] = first + sum + far_sum;
        to[c + to_step] = rest + 2 * far_rest;
        to[c + 2 * to_step] = sum + 4 * far_sum;
        to[c + 3 * to_step] = rest + 8 * far_rest + last;
    }
}

SF_VECTORISED(void, sf_winograd_collect,
              (const sf_step *step, size_t first, int count, const float *products),
              (step, first, count, products)) {
    const sf_layer *layer = step->layer;
    const sf_tensor *output = step->output;
    const int given = layer->channels;
    const bool adds = layer->addend != SF_NO_LAYER;
    const float lowest = layer->relu ? 0 : -INFINITY;
    for (int tile = 0; tile < count; tile++, products += SF_WINOGRAD_POINTS * given) {
        const corner at = corner_of(output, first + (size_t)tile);
        const int height = sf_min(SIDE, output->height - at.y);
        const int width = sf_min(SIDE, output->width - at.x);
        for (int c = 0; c < given; c += LANES) {
            _Alignas(64) float down[SIDE][SPAN][LANES], line[SIDE][LANES];
            for (int i = 0; i < SPAN; i++)
                collect_line(products + i * given + c, SPAN * given, down[0][i], SPAN * LANES);
            const float *bias = layer->bias + c;
            for (int j = 0; j < height; j++) {
                collect_line(down[j][0], LANES, line[0], LANES);
                float *to = sf_tensor_at(output, at.z, at.y + j, at.x) + c;
                for (int i = 0; i < width; i++, to += given)
                    if (adds)
                        SF_EACH_LANE (n, LANES)
                            to[n] = sf_maxf(line[i][n] + bias[n] + to[n], lowest);
                    else
                        SF_EACH_LANE (n, LANES)
                            to[n] = sf_maxf(line[i][n] + bias[n], lowest);
            }
        }
    }
}

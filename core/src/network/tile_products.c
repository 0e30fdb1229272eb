#include "network/tile_products.h"

#include "base/numeric.h"
#include "network/winograd.h"

#include <stdlib.h>
#include <string.h>

/* The sums of a block fill 12 of the 16 registers. */
enum { BLOCK_ROWS = 6, BLOCK_CHANNELS = 16, LANES = 8 };

typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

bool sf_tile_products_suit_cpu(void) {
#if defined(__x86_64__)
    return sf_widest_vectors() == SF_AVX2;
#else
    return false;
#endif
}

float *sf_tile_weights_create(const sf_layer *layer, int taken) {
    const int row = SF_WINOGRAD_POINTS * layer->channels;
    const size_t size = (size_t)taken * (size_t)row * sizeof(float);
    float *by_input = malloc(size), *by_block = by_input ? malloc(size) : NULL, *next = by_block;
    if (by_block)
        sf_winograd_weights(layer, taken, by_input);
    for (int first = 0; by_block && first < row; first += BLOCK_CHANNELS)
        for (int from = 0; from < taken; from++, next += BLOCK_CHANNELS)
            memcpy(next, by_input + from * row + first, BLOCK_CHANNELS * sizeof(float));
    free(by_input);
    return by_block;
}

/* `count` is a constant wherever this is inlined, so that the sums stay in registers. */
__attribute__((always_inline)) static inline void multiply_block(const float *weights, int taken,
                                                                 int given, const float *rows,
                                                                 int count, float *products) {
    lanes sums[BLOCK_ROWS][2] = {0};
    for (int from = 0; from < taken; from++, weights += BLOCK_CHANNELS) {
        const lanes low = *(const lanes *)weights, high = *(const lanes *)(weights + LANES);
#pragma GCC unroll 6
        for (int row = 0; row < count; row++) {
            const float value = rows[(ptrdiff_t)row * SF_WINOGRAD_POINTS * taken + from];
            sums[row][0] += value * low;
            sums[row][1] += value * high;
        }
    }
#pragma GCC unroll 6
    for (int row = 0; row < count; row++, products += SF_WINOGRAD_POINTS * given) {
        *(lanes *)products = sums[row][0];
        *(lanes *)(products + LANES) = sums[row][1];
    }
}

SF_VECTORISED(void, sf_tile_multiply,
              (const float *weights, int taken, int given, const float *rows, int count,
               float *products),
              (weights, taken, given, rows, count, products)) {
    for (int point = 0; point < SF_WINOGRAD_POINTS; point++)
        for (int first = 0; first < given;
             first += BLOCK_CHANNELS, weights += taken * BLOCK_CHANNELS)
            for (int row = 0, size; row < count; row += size) {
                const int left = count - row, place = row * SF_WINOGRAD_POINTS + point;
                const float *in = rows + place * taken;
                float *out = products + place * given + first;
                if (left >= BLOCK_ROWS && left != 8)
                    multiply_block(weights, taken, given, in, size = BLOCK_ROWS, out);
                else if (left >= 4)
                    multiply_block(weights, taken, given, in, size = 4, out);
                else if (left == 3)
                    multiply_block(weights, taken, given, in, size = 3, out);
                else if (left == 2)
                    multiply_block(weights, taken, given, in, size = 2, out);
                else
                    multiply_block(weights, taken, given, in, size = 1, out);
            }
}

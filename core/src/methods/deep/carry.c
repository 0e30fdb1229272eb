/* Planes are walked as flat arrays, so small windows vectorise as well as large ones. What wraps
 * around a row's end stays within the border. */
#include "methods/deep/carry.h"

#include "base/numeric.h"

#include <string.h>

enum { BAND = 4096 }; /* pixels at a time, to stay in the first-level cache */

SF_VECTORISED static void vote(const float *restrict hidden, const float *restrict drawn,
                               const float *restrict values, int width, int count, float nearness,
                               float *restrict squares, float *restrict columns,
                               float *restrict votes, float *restrict weights) {
    const float noise = 0.01f; /* keeps perfect matches finite */
    for (int i = -2 * width - 2; i < count + 2 * width + 2; i++)
        squares[i] = (hidden[i] - drawn[i]) * (hidden[i] - drawn[i]);
    for (int i = -2; i < count + 2; i++)
        columns[i] = 4 * squares[i] + 2 * (squares[i - width] + squares[i + width]) +
                     (squares[i - 2 * width] + squares[i + 2 * width]);
    for (int i = 0; i < count; i++) {
        float patch = 4 * columns[i] + 2 * (columns[i - 1] + columns[i + 1]) +
                      (columns[i - 2] + columns[i + 2]);
        float misfit = 0.01f * patch + noise, weight = nearness / (misfit * misfit * misfit);
        votes[i] += weight * sf_clampf(values[i], -1, 1);
        weights[i] += weight;
    }
}

void sf_carry(sf_arena *arena, const float *hidden, const float *drawn, const float *values,
              int width, int height, float *votes, float *weights) {
    static const int offsets[] = {-6, -4, -2, -1, 0, 1, 2, 4, 6};
    const int offset_count = sizeof offsets / sizeof *offsets, farthest_squared = 40;
    const sf_arena_mark mark = arena->top;
    const int band = sf_max(BAND, 8 * width);
    float *squares = SF_NEW(arena, float, (size_t)(band + 4 * width + 4)) + 2 * width + 2;
    float *columns = SF_NEW(arena, float, (size_t)band + 32) + 16;
    const ptrdiff_t end = (ptrdiff_t)(height - SF_CARRY_BORDER) * width;
    for (ptrdiff_t start = (ptrdiff_t)SF_CARRY_BORDER * width; start < end; start += band) {
        const int count = end - start < band ? (int)(end - start) : band;
        memset(votes + start, 0, (size_t)count * sizeof *votes);
        memset(weights + start, 0, (size_t)count * sizeof *weights);
        for (int i = 0; i < offset_count * offset_count; i++) {
            const int du = offsets[i % offset_count], dv = offsets[i / offset_count];
            const int squared = du * du + dv * dv;
            const ptrdiff_t from = start + dv * width + du;
            if (squared <= farthest_squared)
                vote(hidden + start, drawn + from, values + from, width, count,
                     1 / (1 + (float)squared / 16), squares, columns, votes + start,
                     weights + start);
        }
    }
    arena->top = mark;
}

/* Planes are walked as flat arrays, so small windows vectorise as well as large ones. What wraps
 * around a row's end stays within the border. */
#include "methods/deep/carry.h"

#include "base/numeric.h"

#include <string.h>

enum { BAND = 1024 }; /* pixels at a time, to stay in the first-level cache */

SF_VECTORISED static void vote(const float *restrict hidden, const float *restrict drawn,
                               const float *restrict values, int width, int count, float nearness,
                               float *restrict squares, float *restrict columns,
                               float *restrict votes, float *restrict weights) {
    for (int i = -2 * width - 2; i < count + 2 * width + 2; i++)
        squares[i] = sf_carry_difference(hidden[i], drawn[i]);
    for (int i = -2; i < count + 2; i++)
        columns[i] = sf_carry_blur(squares + i, width);
    for (int i = 0; i < count; i++)
        sf_carry_vote(sf_carry_blur(columns + i, 1), nearness, values[i], votes + i, weights + i);
}

void sf_carry(sf_arena *arena, const float *hidden, const float *drawn, const float *values,
              int width, int height, float *votes, float *weights) {
    const sf_arena_mark mark = arena->top;
    const int band = sf_max(BAND, 6 * width);
    float *squares = SF_NEW(arena, float, (size_t)(band + 4 * width + 4)) + 2 * width + 2;
    float *columns = SF_NEW(arena, float, (size_t)band + 32) + 16;
    const ptrdiff_t end = (ptrdiff_t)(height - SF_CARRY_BORDER) * width;
    for (ptrdiff_t start = (ptrdiff_t)SF_CARRY_BORDER * width; start < end; start += band) {
        const int count = end - start < band ? (int)(end - start) : band;
        memset(votes + start, 0, (size_t)count * sizeof *votes);
        memset(weights + start, 0, (size_t)count * sizeof *weights);
        for (int i = 0; i < SF_CARRY_CANDIDATES; i++) {
            const sf_carry_step step = sf_carry_step_at(i);
            const ptrdiff_t from = start + step.dv * width + step.du;
            if (step.nearness > 0)
                vote(hidden + start, drawn + from, values + from, width, count, step.nearness,
                     squares, columns, votes + start, weights + start);
        }
    }
    arena->top = mark;
}

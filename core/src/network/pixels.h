/* What the operations in plain C share. */
#ifndef SF_PIXELS_H
#define SF_PIXELS_H

#include "base/numeric.h"
#include "network/backend.h"

/* Values computed at a time, in an array on the stack. */
enum { RUN = 64 };

// NOLINTBEGIN(bugprone-macro-parentheses): z, y and x are names to declare
#define FOR_EACH_PIXEL(z, y, x, depth, height, width)                                              \
    for (int z = 0; z < (depth); z++)                                                              \
        for (int y = 0; y < (height); y++)                                                         \
            for (int x = 0; x < (width); x++)
// NOLINTEND(bugprone-macro-parentheses)
#define FOR_EACH_IN_TENSOR(z, y, x, t) FOR_EACH_PIXEL(z, y, x, (t)->depth, (t)->height, (t)->width)
#define FOR_EACH_IN_WINDOW(z, y, x, size) FOR_EACH_PIXEL(z, y, x, (size)[0], (size)[1], (size)[2])

/* Finishes `count` results of an operation with the layer's addend and ReLU. */
static inline void sf_store(const sf_layer *layer, const float *restrict values, int count,
                            float *restrict output) {
    const float lowest = layer->relu ? 0 : -INFINITY;
    const bool adds = layer->addend != SF_NO_LAYER;
    enum { WHOLE = 16 }; /* a fixed count spares short runs the set-up of a vectorised loop */
    int c = 0;
    for (; adds && c + WHOLE <= count; c += WHOLE)
        SF_EACH_LANE (lane, WHOLE)
            output[c + lane] = sf_maxf(values[c + lane] + output[c + lane], lowest);
    for (; !adds && c + WHOLE <= count; c += WHOLE)
        SF_EACH_LANE (lane, WHOLE)
            output[c + lane] = sf_maxf(values[c + lane], lowest);
    for (; c < count; c++)
        output[c] = sf_maxf(adds ? values[c] + output[c] : values[c], lowest);
}

#endif

/* The arithmetic of one value, for the CPU and the card alike. On the CPU it has no calls and no
 * branches, so that loops over it vectorise. */
#ifndef SF_ELEMENTS_H
#define SF_ELEMENTS_H

#include "base/half.h"
#include "network/graph.h"

#ifdef __CUDACC__
#define sf_exp __expf
#else
/* Within 3e-7 of its value near 0 and 5e-6 far from it. It levels off beyond -60 and 60, so that
 * products with it stay clear of subnormal numbers, which are slow. */
SF_SHARED float sf_exp(float x) {
    const float power = sf_clampf(x, -60, 60) * 1.44269504f;
    const float rounder = 0x1.8p23f; /* a sum with it has the nearest integer in its low bits */
    const sf_float_bits whole = {power + rounder};
    const float r = (power - (whole.value - rounder)) * 0.693147181f;
    const float high_terms = 1 / 6.f + r * (1 / 24.f + r * (1 / 120.f + r * (1 / 720.f)));
    sf_float_bits result = {1 + r * (1 + r * (0.5f + r * high_terms))};
    result.bits += whole.bits << 23;
    return result.value;
}
#endif

SF_SHARED float sf_sigmoid(float x) {
    return 1 / (1 + sf_exp(-x));
}

/* `low` and `high` are those of SF_CLAMP. */
SF_SHARED float sf_function_value(sf_function function, float x, float low, float high) {
    switch (function) {
    case SF_SIGMOID:
        return sf_sigmoid(x);
    case SF_TANH:
        return 2 * sf_sigmoid(2 * x) - 1;
    case SF_GELU: /* its tanh form; the factor is sqrt(8 / pi) */
        return x * sf_sigmoid(1.59576912f * (x + 0.044715f * x * x * x));
    case SF_SOFTSIGN:
        return x / (1 + fabsf(x));
    default:
        return sf_clampf(x, low, high);
    }
}

/* What a norm multiplies a value by, once the mean is off and before its weight and bias. */
SF_SHARED float sf_norm_factor(float variance, float epsilon) {
    return 1 / sqrtf(variance + epsilon);
}

/* Along one axis, a bilinear result lies `share` of the way from pixel `before` to `after`. */
typedef struct {
    int before, after;
    float share;
} sf_between;

/* Pixels' centres are matched, not their corners. `length` is that of the input. */
SF_SHARED sf_between sf_bilinear_source(int position, int scale, int length) {
    const int twice = 2 * position + 1 > scale ? 2 * position + 1 - scale : 0;
    const int before = twice / (2 * scale);
    const sf_between found = {before, before + 1 < length ? before + 1 : before,
                              (float)(twice - before * 2 * scale) / (float)(2 * scale)};
    return found;
}

#endif

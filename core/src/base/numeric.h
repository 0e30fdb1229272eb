/* Small arithmetic, in forms that compilers vectorise. */
#ifndef SF_NUMERIC_H
#define SF_NUMERIC_H

#include "base/vectorised.h"

#include <math.h>
#include <stdint.h>

/* A loop of a fixed length whose rounds are independent, so that it becomes single vector
 * instructions. Left alone, GCC would unroll it first and then fail to put it together again. */
#if defined(__GNUC__) && !defined(__clang__)
#define SF_AS_VECTOR _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#else
#define SF_AS_VECTOR
#endif
// NOLINTNEXTLINE(bugprone-macro-parentheses): `lane` is a name to declare
#define SF_EACH_LANE(lane, count) SF_AS_VECTOR for (int lane = 0; lane < (count); lane++)

static inline int sf_min(int a, int b) {
    return a < b ? a : b;
}
static inline int sf_max(int a, int b) {
    return a > b ? a : b;
}
static inline int sf_clamp(int x, int low, int high) {
    return sf_min(sf_max(x, low), high);
}
static inline float sf_minf(float a, float b) {
    return a < b ? a : b;
}
static inline float sf_maxf(float a, float b) {
    return a > b ? a : b;
}
static inline float sf_clampf(float x, float low, float high) {
    return sf_minf(sf_maxf(x, low), high);
}

/* A sum with this has the nearest integer in its low bits, for numbers within 2^22 of 0. */
#define SF_ROUNDER 0x1.8p23f

static inline float sf_nearest(float x) {
    return (x + SF_ROUNDER) - SF_ROUNDER;
}

/* For qsort. */
static inline int sf_compare_floats(const void *a, const void *b) {
    const float x = *(const float *)a, y = *(const float *)b;
    return (x > y) - (x < y);
}

#endif

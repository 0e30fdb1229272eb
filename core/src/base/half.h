/* IEEE half-precision numbers, as their bits. */
#ifndef SF_HALF_H
#define SF_HALF_H

#include "base/shared.h"

typedef uint16_t sf_half;

#ifdef __CUDACC__
#include <cuda_fp16.h>

SF_SHARED float sf_from_half(sf_half half) {
    return __half2float(__ushort_as_half(half));
}

SF_SHARED sf_half sf_to_half(float value) {
    return __half_as_ushort(__float2half_rn(value));
}
#else
typedef union {
    float value;
    uint32_t bits;
} sf_float_bits;

SF_SHARED float sf_from_half(sf_half half) {
    const uint32_t size = half & 0x7fffu;
    sf_float_bits number = {.bits = (size << 13) + (size < 0x7c00 ? 112u << 23 : 224u << 23)};
    if (size < 0x400)
        number.value = (float)size * 0x1p-24f;
    number.bits |= (half & 0x8000u) << 16;
    return number.value;
}

/* Ties round to even. */
SF_SHARED sf_half sf_to_half(float value) {
    const sf_float_bits size = {fabsf(value)};
    uint32_t half = (size.bits - (112u << 23) + 0xfff + (size.bits >> 13 & 1)) >> 13;
    if (size.value < 0x1p-14f)
        half = (uint32_t)lrintf(size.value * 0x1p24f);
    else if (!(size.value < 65520))
        half = isnan(value) ? 0x7e00 : 0x7c00;
    return (sf_half)(half | (signbit(value) ? 0x8000 : 0));
}
#endif

#endif

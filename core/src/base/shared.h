/* For arithmetic that is compiled twice: as C for the CPU, and by nvcc for the card. */
#ifndef SF_SHARED_H
#define SF_SHARED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define SF_SHARED static __device__ __forceinline__
#define SF_EITHER static __host__ __device__ __forceinline__ /* also for nvcc's host code */
#define SF_UNROLLED _Pragma("unroll")                        /* keeps small arrays in registers */
#define sf_maxf fmaxf
#define sf_clampf(x, low, high) fminf(fmaxf(x, low), high)
#else
#include "base/numeric.h"

#include <stdalign.h>
#define SF_SHARED static inline
#define SF_EITHER static inline
#define SF_UNROLLED
#endif

#endif

#ifndef SF_SLICE_DISTANCE_H
#define SF_SLICE_DISTANCE_H

#include <math.h>

/* From one slice to another, in steps of the usual spacing. `places` is NULL if they are even. */
static inline float sf_slice_distance(const double *places, int from, int to) {
    return fabsf(places ? (float)(places[to] - places[from]) : (float)(to - from));
}

#endif

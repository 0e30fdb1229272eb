/* Puts any scan on one scale, from the intensities in and around the drawn contours. */
#ifndef SF_DEEP_TONES_H
#define SF_DEEP_TONES_H

#include "base/arena.h"
#include "device/feature_pixel.h"

/* Measures two drawn slices of `count` pixels, with distances in pixels, and normalises them. */
sf_tones sf_tones_fit(sf_arena *arena, float *const images[2], const float *const distances[2],
                      size_t count);

/* To about -4 ... 4. What is not finite becomes 0. */
void sf_tones_normalise(const sf_tones *tones, float *image, size_t count);

#endif

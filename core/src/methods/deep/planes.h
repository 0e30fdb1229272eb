/* Contours and slices of the scan, as planes of a window's pixels in scratch memory. */
#ifndef SF_DEEP_PLANES_H
#define SF_DEEP_PLANES_H

#include "methods/deep/windows.h"

enum { SF_FARTHEST = 16 }; /* pixels of a window, at which distances saturate */

static inline size_t sf_window_pixels(const sf_window *window) {
    return (size_t)window->width * (size_t)window->height;
}

sf_window sf_window_grow(sf_window window, int pixels);

/* The mean over each of the window's pixels, times `gain`. The field must cover the window, and its
 * values may serve as the result. */
float *sf_window_reduce(sf_arena *arena, sf_field field, const sf_window *window, float gain);

/* Keeps the fine scale near the outline. */
void sf_squash(const float *distances, size_t count, float farthest, float *squashed);

/* To the mask's outline, in the pixels of a window that was grown by SF_CARRY_BORDER. */
float *sf_window_distances(const sf_job *job, const sf_window *padded, sf_mask mask);

float *sf_window_image(const sf_job *job, const sf_window *window, int slice);

#endif

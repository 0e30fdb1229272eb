/* Between a slice's pixels and its outlines. A pixel is inside if an odd number of outlines
 * enclose its centre, so an outline within another is a hole. */
#ifndef OUTLINE_H
#define OUTLINE_H

#include <glib.h>
#include <stdint.h>

typedef struct {
    double at[2]; /* pixels, from the centre of the first */
} outline_point;

typedef struct {
    uint8_t *pixels; /* gapless; 0 is outside */
    int width, height;
} slice_mask;

/* Swaps 0 and `value` inside one outline, an array of outline_point. */
void outline_toggle(const GArray *outline, slice_mask mask, uint8_t value);

/* Smooth outlines that enclose exactly the mask's pixels. */
GPtrArray *outlines_trace(slice_mask mask);

#endif

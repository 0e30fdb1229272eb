/* Changes the size of pixels. Both grids start at the slice's corner, and `zoom` is the number of
 * old pixels in a new one: a new pixel is their mean, or is interpolated if it is the smaller. */
#ifndef SF_ZOOM_H
#define SF_ZOOM_H

#include "shapes/plane.h"

/* The old pixels first <= i < end that make up a new one, along one axis. */
typedef struct {
    int first, end;
    float low, high; /* the stretch that they are averaged over */
} sf_footprint;

sf_footprint sf_footprint_of(int pixel, double zoom);

static inline float sf_footprint_share(sf_footprint print, int old) {
    return (sf_minf(print.high, (float)old + 1) - sf_maxf(print.low, (float)old)) /
           (print.high - print.low);
}

/* The old pixels that those of a box are made of. */
sf_box sf_zoom_source(sf_box box, const double zoom[2]);

/* Past the edges of `old`, its nearest pixel repeats. */
sf_field sf_zoomed(sf_arena *arena, sf_field old, const double zoom[2], sf_box box);

#endif

/* Shaded surfaces, drawn without a display or a GPU. */
#ifndef RASTER_H
#define RASTER_H

#include "surface/mesh.h"

#include <cairo.h>
#include <stdbool.h>

/* A parallel projection. */
typedef struct {
    float axes[3][3]; /* in LPS: towards the picture's right, its bottom, and away from the eye */
    float low[3], high[3]; /* the bounds of what is shown, in mm along those axes */
    float scale;           /* pixels in a millimetre */
    int size;              /* pixels along a side */
} camera;

typedef struct {
    const mesh_part *part;
    bool is_glass; /* what lies behind it shows through */
} shown_part;

/* Sets the bounds and the scale so that all the parts fit. */
void camera_fit(camera *view, const shown_part *parts, int count);

cairo_surface_t *raster_draw(const camera *view, const shown_part *parts, int count);

#endif

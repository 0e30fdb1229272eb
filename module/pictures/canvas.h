/* What all pictures share: the ground, the lettering, and PNG. */
#ifndef CANVAS_H
#define CANVAS_H

#include <cairo.h>
#include <glib.h>

/* Takes over the surface, and paints it dark. */
cairo_t *canvas_new(cairo_surface_t *surface);

/* The colour of ordinary text. */
void canvas_set_grey(cairo_t *cairo);

void canvas_write(cairo_t *cairo, double x, double baseline, double size, const char *text);

/* Of an image surface in CAIRO_FORMAT_RGB24. */
GBytes *canvas_to_png(cairo_surface_t *surface);

#endif

/* Contours over the image, in one slice. */
#ifndef SCENE_H
#define SCENE_H

#include "support/voxels.h"
#include "volume/grid.h"

#include <cairo.h>

typedef struct {
    const voxel_grid *grid;
    const slicefill_volume *image; /* may be NULL */
    slicefill_volume labels;       /* drawn and filled */
    const slicefill_volume *truth; /* may be NULL */
    const GArray *gaps;            /* of slicefill_gap: where labels were filled, not drawn */
} scene;

typedef enum { INK_NONE, INK_DRAWN, INK_FILLED, INK_TRUE } ink;

typedef struct {
    int axis, slice;
    double centre[3]; /* voxels */
    double scale;     /* pixels in a millimetre */
    double black, white;
    int64_t focus; /* the label to stress; 0 for all */
    bool is_side;  /* the slices are seen edge on, so they are painted and not only outlined */
} scene_view;

void set_ink(cairo_t *cairo, ink kind, double opacity);

/* The voxel axes that run across and down a picture of slices along `axis`. */
void scene_picture_axes(const scene *shown, int axis, int picture_axes[2]);

/* The box round a gap's label, from one of its drawn slices to the other. */
voxel_box gap_box(const slicefill_volume *labels, slicefill_gap gap);

/* A view centred on a box, with grey levels that suit the image there. */
scene_view scene_view_of(const scene *shown, voxel_box box);

/* Draws in a rectangle, with true proportions and as a radiologist would turn it. */
void scene_draw(cairo_t *cairo, const scene *shown, const scene_view *view, cairo_rectangle_t tile);

#endif

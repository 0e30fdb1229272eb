/* Contours over the image, in one slice. */
#ifndef SCENE_H
#define SCENE_H

#include "pictures/greys.h"

#include <cairo.h>

typedef struct {
    const voxel_grid *grid;
    const slicefill_volume *image; /* may be NULL */
    const label_runs *filled;      /* with the drawn voxels; the others of it were generated */
    const label_runs *drawn;
    const label_runs *truth; /* may be NULL */
    int frame;
    bool is_layered; /* the other frames are shown too */
} scene;

typedef enum { INK_DRAWN, INK_FILLED, INK_TRUE } ink;

typedef struct {
    int axis, slice;
    double centre[3]; /* voxels */
    double scale;     /* pixels in a millimetre */
    grey_scale greys;
    int64_t focus;   /* the label to stress, of the scene's frame; 0 for all */
    bool is_alone;   /* no other label is shown */
    const int *mark; /* a voxel to put a ring round, or NULL */
    bool is_side;    /* the slices are seen edge on, so they are painted and not only outlined */
} scene_view;

void set_ink(cairo_t *cairo, ink kind, double opacity);

static inline bool scene_shows(const scene *shown, const label_shape *shape) {
    return shown->is_layered || shape->frame == shown->frame;
}

/* A view centred on a box, with grey levels that suit the image there. */
scene_view scene_view_of(const scene *shown, voxel_box box);

/* Draws in a rectangle, with true proportions and as a radiologist would turn it. */
void scene_draw(cairo_t *cairo, const scene *shown, const scene_view *view, cairo_rectangle_t tile);

#endif

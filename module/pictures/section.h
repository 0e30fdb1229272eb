/* A rectangle of one slice, turned as a radiologist would, and the outlines of labels in it. */
#ifndef SECTION_H
#define SECTION_H

#include "pictures/label_runs.h"

typedef struct {
    int axis, slice;
    int axes[2];         /* the voxel axes that run across and down the picture */
    int low[2], size[2]; /* voxels along those; a size is 0 if nothing is left */
} section;

/* The part of a box that lies on a slice and within the grid. */
section section_of(const voxel_grid *grid, int axis, int slice, voxel_box box);

void section_picture_axes(const voxel_grid *grid, int axis, int picture_axes[2]);

/* Millimetres to the right, or down, from one voxel to the next. Negative if the axis is turned. */
double section_step(const voxel_grid *grid, int axis);

/* Millimetres across and down that show a box with some of its surroundings. */
void section_field_of_view(const voxel_grid *grid, int axis, voxel_box box, double mm[2]);

/* The voxels that a picture of that size shows round a point, whose voxel 0 spans 0 to 1. */
voxel_box section_reach(const voxel_grid *grid, int axis, const double centre[3],
                        const double mm[2]);

typedef struct {
    int at[2];     /* along the section's axes; a voxel's low corner has its own indices */
    bool is_first; /* of a closed loop */
} outline_corner;

/* The corners of the loops round the voxels of `shape` that are also in `other`, or else of those
 * that are not. Holes are loops too, for the even-odd rule. */
GArray *section_outline(const section *cut, const label_shape *shape, const label_shape *other,
                        bool is_in_other);

#endif

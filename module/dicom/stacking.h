/* Parallel planes as the slices of one grid. */
#ifndef STACKING_H
#define STACKING_H

#include "dicom/header.h"

/* Millimetres along the normal of `first`. */
double plane_height(const voxel_grid *plane, const voxel_grid *first);

/* Gives the volume the grid of an array of voxel_grid, which rise. Its third axis leads from the
 * first to the last, so it leans if the gantry did. Returns the index of a plane that does not line
 * up, or else -1. `thickness`, in mm, serves for a lone plane. */
int stack_planes(volume_file *volume, const GArray *planes, double thickness);

#endif

/* Moves a volume's voxels to another grid. */
#ifndef REGRID_H
#define REGRID_H

#include "volume/volume.h"

#define SAME_SLICE 0.1 /* slices; a new one that is this near to an old one is a copy of it */

/* Each voxel takes the value of the nearest. `map` leads from the volume's grid to the new one. */
bool volume_regrid(volume_file *volume, const grid_map *map, GError **error);

/* For what cannot hold uneven slices. The new ones are fine enough to lose none of the old. A scan
 * is interpolated, and labels take the nearest slice. Warns, unless there is nothing to do. */
bool volume_make_even(volume_file *volume, GError **error);

/* Whether the last slice lies half a pixel or more beside the first, as from a tilted gantry. */
bool grid_leans(const voxel_grid *grid);

/* Stacks even slices that lean squarely on a wider grid, each moved by whole pixels. Warns. */
bool volume_make_square(volume_file *volume, GError **error);

#endif

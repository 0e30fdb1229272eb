/* Where labels lie on their scan. Programs place some files differently, and labels take the place
 * that the scan had in the program that they were drawn in. */
#ifndef OVERLAY_H
#define OVERLAY_H

#include "volume/volume.h"

/* From the labels' voxels to the scan's, by the placements under which they fit best. Warns if the
 * files leave that open. */
grid_map overlay_find(const volume_file *labels, const voxel_grid *scan);

/* Whether each of the labels' voxels is one of the scan's, as after a flip, a turn or a crop. */
bool overlay_is_on_voxels(const grid_map *map);

/* Fails, naming both grids, unless the scan reaches every labelled voxel. */
bool overlay_check_coverage(const volume_file *labels, const grid_map *map, GError **error);

/* Millimetres from the first of the labels' slices along `*axis` to each; NULL if they are even.
 * Free it with g_free. */
double *overlay_slice_positions(const voxel_grid *labels, const voxel_grid *scan,
                                const grid_map *map, int *axis);

#endif

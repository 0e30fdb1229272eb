/* An image on another grid. `map` leads from that grid's voxel indices to the image's own. */
#ifndef RESAMPLE_H
#define RESAMPLE_H

#include "support/voxels.h"
#include "volume/grid.h"

/* Succeeds if every voxel of a grid of `size` is one of the image's, as after a flip, a turn or a
 * crop. `view` then shows those voxels without a copy. */
bool resample_as_view(const slicefill_volume *image, const nifti_dmat44 *map, const int64_t size[3],
                      slicefill_volume *view);

/* The same, unless only one of the two grids is uneven. */
bool resample_map_as_view(const slicefill_volume *image, const grid_map *map,
                          slicefill_volume *view);

/* Trilinear, into gapless floats. The image's edge continues outwards. */
void resample_linear(const slicefill_volume *image, const grid_map *map,
                     const slicefill_volume *output, int threads);

/* Copies the nearest voxel into each of the output's in `box`, where the image has one. */
void resample_nearest(const slicefill_volume *image, const grid_map *map,
                      const slicefill_volume *output, voxel_box box);

#endif

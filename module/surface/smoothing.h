#ifndef SMOOTHING_H
#define SMOOTHING_H

#include "surface/mesh.h"
#include "surface/solid.h"
#include "volume/grid.h"

/* Takes the steps out of the marching-cubes surface of `shape`, in voxel coordinates. Each shell
 * ends with the volume of its labelled voxels, and each branch with about its own. */
void mesh_smooth(triangle_mesh *mesh, const solid *shape, const voxel_grid *grid);

#endif

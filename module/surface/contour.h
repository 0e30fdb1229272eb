#ifndef CONTOUR_H
#define CONTOUR_H

#include "surface/mesh.h"
#include "surface/solid.h"

/* Marching cubes of a bridged solid, in its voxels. The normals are only allocated. False if the
 * mesh is too large. */
bool solid_contour(const solid *shape, triangle_mesh *mesh);

#endif

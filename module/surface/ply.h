#ifndef PLY_H
#define PLY_H

#include "surface/mesh.h"

/* Binary, with a normal and a colour for each point. VTK 9.1 cannot write PLY to memory: its string
 * stays empty, and it adds ".ply" to a file's name. */
mesh_encoder ply_encode;

#endif

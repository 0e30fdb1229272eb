/* The C face of VTK, which is a plugin (support/plugin.h). */
#ifndef VTK_SHIM_H
#define VTK_SHIM_H

#include "surface/mesh.h"

#include <slicefill.h>
#include <stdbool.h>

#define VTK_PLUGIN "vtk"

typedef struct {
    /* Marching cubes of gapless bytes, in voxel coordinates. The normals are only allocated.
     * False if the mesh is too large. */
    bool (*contour)(const slicefill_volume *bytes, double level, triangle_mesh *mesh);
    mesh_encoder *encode_stl, *encode_vtp;
} vtk_plugin;

#endif

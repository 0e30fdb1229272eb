/* The C face of VTK, which is a plugin (support/plugin.h). */
#ifndef VTK_SHIM_H
#define VTK_SHIM_H

#include "surface/mesh.h"

#include <stdbool.h>

#define VTK_PLUGIN "vtk"

typedef struct {
    double at[3], radius; /* LPS millimetres */
} branch_point;

typedef struct {
    int point_count;
    int parent; /* its index; -1 for none */
    bool is_vessel, is_cut;
    double length; /* mm */
} branch_line;

typedef struct {
    mesh_encoder *encode_stl, *encode_vtp;
    /* A .vtp file of lines, whose points follow each other in one array. NULL if memory ran out. */
    GBytes *(*encode_branches)(const branch_line *lines, int count, const branch_point *points);
} vtk_plugin;

#endif

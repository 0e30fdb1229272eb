/* Surfaces as STL, PLY or VTP files. */
#ifndef SURFACE_FILES_H
#define SURFACE_FILES_H

#include "surface/surfaces.h"

#define MESH_ENDINGS ".stl, .ply or .vtp"
/* In a path, this gives each structure a file of its own. */
#define NAME_MARK "{name}"

bool is_named_as_mesh(const char *path);

/* Fails now if this build cannot write that kind of file. NULL passes. */
bool surfaces_check_writable(const char *path, GError **error);

/* The file that holds one of the surfaces. Free it with g_free. */
char *surface_path(const surface *made, const char *path);

bool surfaces_write(const GArray *surfaces, const char *path, output_set *outputs, GError **error);

#endif

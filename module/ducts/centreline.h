#ifndef CENTRELINE_H
#define CENTRELINE_H

#include "ducts/tree.h"
#include "storage/outputs.h"

/* Fails now if this build has no VTK. NULL passes. */
bool centreline_check_writable(const char *path, GError **error);

/* Each branch as a line in a .vtp file, with its radius at every point. */
bool centreline_write(const duct_tree *tree, const char *path, output_set *outputs, GError **error);

#endif

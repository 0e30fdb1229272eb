#ifndef WORKSPACE_FILL_H
#define WORKSPACE_FILL_H

#include "program/itk_snap_plugin.h"

/* Fills one segmentation layer into a new file, and writes a workspace that names that file. */
bool workspace_fill(const fill_arguments *arguments, GError **error);

#endif

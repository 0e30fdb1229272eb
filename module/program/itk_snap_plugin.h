/* What the program calls in its plugin for ITK-SNAP. */
#ifndef ITK_SNAP_PLUGIN_H
#define ITK_SNAP_PLUGIN_H

#include "program/commands.h"
#include "program/fill_files.h"
#include "support/plugin.h"

#define ITK_SNAP_PLUGIN "itk-snap"
#define WORKSPACE_ENDING ".itksnap"

typedef struct {
    command *serve;
    bool (*fill_workspace)(const fill_arguments *arguments, GError **error);
} itk_snap_plugin;

#endif

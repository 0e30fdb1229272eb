/* What the program calls in its plugin for the DICOM node. */
#ifndef NODE_PLUGIN_H
#define NODE_PLUGIN_H

#include "program/commands.h"
#include "support/plugin.h"

#define NODE_PLUGIN "node"

typedef struct {
    command *run;
} node_plugin;

#endif

/* Parts of the program that need heavy libraries, and so are loaded only when they are used. A
 * plugin lies beside libslicefill, and may call any function of the program. */
#ifndef PLUGIN_H
#define PLUGIN_H

#include "program/commands.h"
#include "program/fill_files.h"

typedef struct {
    command *serve;
    bool (*fill_workspace)(const fill_arguments *arguments, GError **error);
} itk_snap_plugin;

#define DICOM_PLUGIN "dicom" /* a file_format */
#define ITK_SNAP_PLUGIN "itk-snap"
#define WORKSPACE_ENDING ".itksnap"

/* The table of functions that slicefill-NAME.so exports as `slicefill_plugin`, or NULL. */
const void *plugin_load(const char *name, GError **error);

#endif

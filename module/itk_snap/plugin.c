#include "itk_snap/serve_command.h"
#include "itk_snap/workspace_fill.h"

__attribute__((visibility("default")))
const itk_snap_plugin slicefill_plugin = {serve_command, workspace_fill};

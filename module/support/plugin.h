/* Parts of the program that need heavy libraries, and so are loaded only when they are used. A
 * plugin lies beside libslicefill, and may call any function of the program. */
#ifndef PLUGIN_H
#define PLUGIN_H

#include "support/failure.h"

/* The table of functions that slicefill-NAME.so exports as `slicefill_plugin`, or NULL. */
const void *plugin_load(const char *name, GError **error);

#endif

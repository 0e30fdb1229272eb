#ifndef SURFACE_PREVIEW_H
#define SURFACE_PREVIEW_H

#include "surface/surfaces.h"

/* Draws the surfaces from three sides, with a key, under the name of their `source`. `caution` is a
 * last line, or NULL. Does nothing if `path` is NULL. */
void surface_preview_add(output_set *outputs, const char *path, const GArray *surfaces,
                         const char *source, const char *caution, int threads);

#endif

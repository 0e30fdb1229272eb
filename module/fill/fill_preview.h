#ifndef FILL_PREVIEW_H
#define FILL_PREVIEW_H

#include "fill/filling.h"

/* A PNG of a filled study: the gap that gained most, slice by slice, and the whole from the side.
 */
GBytes *fill_preview(const study *pair, json_t *report);

#endif

#ifndef SF_HOUNSFIELD_H
#define SF_HOUNSFIELD_H

#include "slicefill.h"

#include <stdbool.h>

/* Judges from a grid of voxels whether an image is CT in Hounsfield units; no file says so. */
bool sf_looks_like_hounsfield(const slicefill_volume *image);

#endif

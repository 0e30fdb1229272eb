/* The voxels of a series. */
#ifndef PIXELS_H
#define PIXELS_H

#include "dicom/header.h"

/* Into a volume whose grid is set: 16-bit integers if every value is one, or else floats. */
bool pixels_read(volume_file *volume, const series_slice *slices, GError **error);

#endif

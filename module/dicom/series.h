/* A CT, MR or PET series, with one slice in each file or many. */
#ifndef SERIES_H
#define SERIES_H

#include "dicom/header.h"

/* The volume's path is a folder, or one file of the series. `labels`, a structure set or a
 * segmentation that may be NULL, picks among a folder's series. */
bool series_read(volume_file *volume, dicom_item *labels, GError **error);

/* Writes a series that has gained slices into a folder, as derived images of the same patient and
 * study. Each generated image says so. */
bool series_write(const volume_file *scan, const char *folder, output_set *outputs, GError **error);

#endif

/* A CT, MR or PET series with one slice in each file. */
#ifndef SERIES_H
#define SERIES_H

#include "dicom/header.h"

/* False for labels, doses, localizers and screenshots. */
bool is_image(dicom_item *file);

/* The volume's path is a folder, or one file of the series. `labels`, a structure set or a
 * segmentation that may be NULL, picks among a folder's series. */
bool series_read(volume_file *volume, dicom_item *labels, GError **error);

#endif

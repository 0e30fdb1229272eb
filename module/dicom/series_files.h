/* Finds the files of one series: the one that labels were drawn on. */
#ifndef SERIES_FILES_H
#define SERIES_FILES_H

#include "dicom/header.h"

/* An array of series_file. The scan's path is a folder, or one file of the series. `labels`, a
 * structure set or a segmentation that may be NULL, picks among a folder's series. */
GArray *series_files_find(const volume_file *scan, dicom_item *labels, GError **error);

#endif

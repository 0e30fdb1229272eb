/* What the program calls in its plugin for DICOM. */
#ifndef DICOM_H
#define DICOM_H

#include "volume/volume.h"

#define DICOM_PLUGIN "dicom"

/* The images of a series that is written, from 1. */
#define SERIES_FILE_START "slicefill-"
#define SERIES_FILE_NAME SERIES_FILE_START "%05d.dcm"

/* An array of case_files, which may be empty: the labels in `folder`, with their series from there
 * or from `image_folder`. If a set lies there with its filled successor, only one is taken. */
typedef GArray *export_finder(const char *folder, const char *image_folder, bool wants_filled,
                              GError **error);

typedef struct {
    file_format format;
    export_finder *find_exports;
} dicom_plugin;

#endif

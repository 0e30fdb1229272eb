/* A DICOM SEG. Each segment of a binary one is a layer; a label map is one volume. */
#ifndef SEGMENTATION_H
#define SEGMENTATION_H

#include "dicom/header.h"

bool segmentation_read(volume_file *volume, dicom_item *file, GError **error);

/* A binary segmentation for the volume's names, without frames. */
dicom_item *segmentation_new(const volume_file *volume);

/* Replaces the frames of `file` with the volume's. */
bool segmentation_update(dicom_item *file, const volume_file *volume, GError **error);

static inline bool is_label_map(dicom_item *file) {
    return dicom_is(file, "SegmentationType", "LABELMAP");
}

#endif

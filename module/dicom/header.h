/* What a volume that was read from DICOM keeps of its files. */
#ifndef DICOM_HEADER_H
#define DICOM_HEADER_H

#include "dicom/attributes.h"
#include "formats/format.h"

typedef struct {
    char *path;
    dicom_item *file; /* without its pixels */
    voxel_grid plane;
} series_slice;

typedef struct {
    GArray *slices;   /* of series_slice, in the volume's order; NULL unless it is a series */
    dicom_item *file; /* a structure set or a segmentation */
} dicom_header;

/* NULL unless the volume is a DICOM series. */
static inline const series_slice *series_slices(const volume_file *scan) {
    const dicom_header *header = scan && scan->format == &dicom_format ? scan->header : NULL;
    return header && header->slices ? (const series_slice *)header->slices->data : NULL;
}

#endif

/* What a volume that was read from DICOM keeps of its files. */
#ifndef DICOM_HEADER_H
#define DICOM_HEADER_H

#include "dicom/attributes.h"
#include "formats/format.h"

typedef struct {
    char *path;
    dicom_item *file; /* without its pixels, once they are read */
} series_file;

typedef struct {
    const char *path;
    dicom_item *file;
    int frame;          /* from 1; 0 unless the file is a multi-frame image */
    dicom_item *groups; /* the frame's own functional groups, or NULL */
    voxel_grid plane;
} series_slice;

typedef struct {
    GArray *files;    /* of series_file; NULL unless it is a series */
    GArray *slices;   /* of series_slice, in the order of `grid` */
    voxel_grid grid;  /* the series' own, whatever becomes of the volume's */
    dicom_item *file; /* a structure set or a segmentation */
} dicom_header;

/* NULL unless the volume is a DICOM series. */
static inline const dicom_header *series_of(const volume_file *scan) {
    const dicom_header *header = scan && scan->format == &dicom_format ? scan->header : NULL;
    return header && header->slices ? header : NULL;
}

static inline const series_slice *series_slices(const volume_file *scan) {
    return series_of(scan) ? (const series_slice *)series_of(scan)->slices->data : NULL;
}

static inline void slice_add_reference(dicom_item *item, const char *sequence,
                                       const series_slice *slice) {
    dicom_item *reference = dicom_add_reference(item, sequence, slice->file);
    if (slice->frame)
        dicom_set(reference, "ReferencedFrameNumber", "%d", slice->frame);
}

#endif

/* A structure's contours, and the scan's slices that they lie on. */
#ifndef CONTOURS_H
#define CONTOURS_H

#include "dicom/header.h"
#include "dicom/tracing.h"

/* Why a contour has no slice. */
enum {
    NOT_CLOSED = -1,
    LEFT_OPEN = -2,
    BEYOND_SCAN = -3,
    ON_MISSING_SLICE = -4,
    OFF_SLICES = -5,
    DAMAGED = -6
};

typedef struct {
    dicom_item *item;
    int slice;       /* or one of the above */
    double offset;   /* from that slice's centre, in slices */
    bool is_named;   /* it refers to that slice's image */
    bool is_cut_off; /* by the image's edge */
    bool is_through_centres;
    GArray *outline;
} contour;

typedef struct {
    GArray *all;          /* of contour, one for each item of the ContourSequence */
    GPtrArray **on_slice; /* for each slice: NULL, or pointers into `all` */
    int slices;
    enclosure_rule rule;
    outline_style style; /* for new contours that are like these */
} contour_list;

/* `drawing`, an item of the ROIContourSequence, may be NULL. The volume has its scan's grid. */
contour_list *contours_read(dicom_item *drawing, const volume_file *volume);
void contours_free(contour_list *contours);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(contour_list, contours_free)

/* The spans that some contours of one slice enclose. If that is no pixel's centre, the nearest
 * pixel stands for them, so that the slice still counts as drawn, unless all are cut off by the
 * image's edge. For `families`, see outline.h. */
GArray *contours_enclose(const GPtrArray *chosen, enclosure_rule rule, guint *families);

/* Leads from a slice's pixels, with a z of 0, to millimetres. */
nifti_dmat44 slice_to_lps(const volume_file *volume, int slice);

/* The item of the ROIContourSequence for each of the StructureSetROISequence; NULL where there is
 * none. `is_ambiguous`, unless NULL, takes whether there are several. */
GPtrArray *drawings_of(dicom_item *file, const GPtrArray *structures, bool *is_ambiguous);

#endif

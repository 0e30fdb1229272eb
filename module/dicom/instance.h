/* What a DICOM file is, and which scan it belongs to, without its pixels or contours. */
#ifndef INSTANCE_H
#define INSTANCE_H

#include "dicom/attributes.h"

typedef enum {
    INSTANCE_OTHER,
    INSTANCE_IMAGE,
    INSTANCE_STRUCTURE_SET,
    INSTANCE_SEGMENTATION
} instance_kind;

/* What labels say of one scan that they were drawn on. Any part may be empty. */
typedef struct {
    char *series_uid, *frame_uid;
    GHashTable *image_uids;
    int structures; /* in that frame of reference */
} scan_reference;

typedef struct {
    instance_kind kind;
    char *path, *uid, *patient_id, *series_uid, *frame_uid;
    int number;                         /* in its series */
    double normal[3], place, thickness; /* of an image, in mm along that normal; 0 if unknown */

    /* Of labels only. */
    GArray *references; /* of scan_reference, the one with the most structures first */
    char *predecessor_uid;
    bool is_filled; /* it carries the record of a fill */
} dicom_instance;

/* False for labels, doses, localizers and screenshots. */
bool is_image(dicom_item *file);

dicom_instance *instance_describe(dicom_item *file, const char *path);
void instance_free(dicom_instance *instance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(dicom_instance, instance_free)

#endif

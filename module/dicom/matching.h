/* Sorts images into series, and finds the series that labels were drawn on. */
#ifndef MATCHING_H
#define MATCHING_H

#include "dicom/instance.h"

typedef struct {
    char *key; /* the same for all its images, and fit for a file's name */
    char *patient_id, *uid, *frame_uid;
    GHashTable *images; /* from UID to dicom_instance */
} image_series;

/* Copies of one series under two patient IDs are two series. Free it with g_free. */
char *series_key(const dicom_instance *image);

/* From key to image_series. */
GHashTable *catalogue_new(void);

/* Takes the image over. It replaces an earlier one with its UID. */
image_series *catalogue_add(GHashTable *catalogue, dicom_instance *image);

/* From the worst to the best. */
typedef enum {
    MATCH_NONE,
    MATCH_SAME_FRAME,    /* the labels name another series with the same coordinates */
    MATCH_OTHER_PATIENT, /* the series that they name, but with another patient ID */
    MATCH_LESSER_SCAN,   /* one that they name, but most structures are on another */
    MATCH_FRAME,         /* they name only a frame of reference, and it has this series */
    MATCH_NAMED
} match_kind;

typedef struct {
    match_kind kind;
    const image_series *series; /* NULL for MATCH_NONE */
    bool is_ambiguous;          /* another series matches as well */
    guint listed, missing;      /* images that the labels refer to, and those of them not there */
} scan_match;

scan_match catalogue_match(GHashTable *catalogue, const dicom_instance *labels);

#endif

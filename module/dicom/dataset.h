/* The C face of DCMTK. Attributes go by their keywords in the standard, such as "ROIName".
 * Reading from a NULL item yields nothing, so that a path into sequences needs one check. */
#ifndef DATASET_H
#define DATASET_H

#include <glib.h>
#include <stdbool.h>

G_BEGIN_DECLS

typedef struct dicom_item dicom_item; /* a file's data set, or an item of a sequence */

/* Long values stay on disk until they are asked for. Messages leave out the path. */
dicom_item *dicom_open(const char *path, GError **error);
dicom_item *dicom_new(void);
dicom_item *dicom_clone(dicom_item *file);
void dicom_close(dicom_item *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(dicom_item, dicom_close)

/* The bytes of a file, uncompressed. */
GBytes *dicom_encode(dicom_item *file, GError **error);

/* All values with backslashes between them, or "". Free these with g_free. */
char *dicom_text(dicom_item *item, const char *keyword);
char *dicom_utf8(dicom_item *file, dicom_item *item, const char *keyword);

int dicom_count(dicom_item *item, const char *sequence);
/* This takes longer the higher the index. Loops use dicom_children, which is never NULL. */
dicom_item *dicom_child(dicom_item *item, const char *sequence, int index);
GPtrArray *dicom_children(dicom_item *item, const char *sequence);

void dicom_set(dicom_item *item, const char *keyword, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Does nothing, and returns false, if `from` lacks the attribute. */
bool dicom_copy(dicom_item *to, dicom_item *from, const char *keyword);
void dicom_remove(dicom_item *item, const char *keyword);
/* Adds an empty item before `index`, or at the end for DICOM_END. */
dicom_item *dicom_insert(dicom_item *item, const char *sequence, int index);
enum { DICOM_END = -1 };
/* Puts a sequence's own items in that order, and deletes those that are left out. */
void dicom_keep_children(dicom_item *item, const char *sequence, const GPtrArray *kept);

/* Text in slicefill's own private block. */
char *dicom_private_text(dicom_item *file);
void dicom_set_private_text(dicom_item *file, const char *text);

/* Uncompressed, in this machine's byte order. Takes the pixels out of `file`. */
GBytes *dicom_pixels(dicom_item *file, GError **error);
void dicom_set_pixels(dicom_item *file, GBytes *pixels);

G_END_DECLS
#endif

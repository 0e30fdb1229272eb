/* What the node writes into the structure sets that it sends, for the planning system to show, and
 * for itself to know them by. */
#ifndef MARKING_H
#define MARKING_H

#include "dicom/attributes.h"

/* Changes with any structure's name or points. Free it with g_free. */
char *contours_digest(dicom_item *file);

/* Whether the node made this set, and its contours have not been changed since. */
bool marking_is_own(dicom_item *file);

/* Whether the set stems from one whose descriptions the node began with NOTHING_ADDED. */
bool marking_added_nothing(dicom_item *file);

/* Puts a word such as "CHECK" before `label`, and the text in the set's descriptions. */
void marking_describe_set(dicom_item *file, const char *verdict, const char *label,
                          const char *summary, const char *text);

/* Replaces what the node has said before of the structure at that place. `text` may be empty. */
void marking_describe_structure(dicom_item *file, int index, const char *text);

/* Turns a set into a new one that has only an empty structure, named for the reason. */
void marking_make_notice(dicom_item *file, const char *brief, const char *reason);

/* Gives the set the UID that marking_is_own looks for, and returns the bytes of its file.
 * `contours` is its contours_digest. */
GBytes *marking_seal(dicom_item *file, const char *contours, GError **error);

/* "2025-03-01 09.30 PATIENT_ID label VERDICT", fit for a file's name. `file` may be NULL. */
char *title_of(dicom_item *file, const char *verdict);

#define NOT_FILLED "NOT FILLED"
#define NOTHING_ADDED "nothing added"

#endif

/* What the dosimetrist is told of a fill, in the structure set itself. */
#ifndef REMARKS_H
#define REMARKS_H

#include "dicom/dataset.h"
#include "files/study.h"
#include "fill/findings.h"

extern const wording node_wording;

/* The text with "the structure set" and "the scan" for their places in the spool. Free it with
 * g_free. */
char *without_paths(const char *text, const char *set_path, const char *series_folder);

/* Sentences on what could not be read, ending with NULL. `is_left` has a flag for each structure.
 */
GStrv remarks_warnings(const study *pair, const bool *is_left);

/* Writes the findings and the warnings into the filled set, and returns its verdict: "FILLED",
 * "CHECK" or "NO GAPS". */
const char *remarks_write(dicom_item *filled, dicom_item *input, const study *pair, json_t *report,
                          const bool *is_left, bool is_changed);

#endif

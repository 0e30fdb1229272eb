/* Finds the label maps of a cohort, and their scans. */
#ifndef CASES_H
#define CASES_H

#include "support/failure.h"

typedef struct {
    char *name; /* the labels' path within the folder */
    char *labels_path;
    char *image_path; /* NULL without one */
    char *problem;    /* why the case cannot be used, or NULL */
} case_files;

/* An empty array of case_files. */
GArray *cases_new(void);

/* An array of case_files, from one file or a folder. docs/evaluate.md gives the layouts. Where
 * a structure set lies beside its filled successor, `wants_filled` picks between them. */
GArray *cases_find(const char *labels_path, const char *image_path, bool wants_filled,
                   GError **error);

/* The same for one patient's folder. Fails unless it holds one case, which can be used. */
GArray *cases_find_one(const char *folder, const char *image_path, bool wants_filled,
                       GError **error);

#endif

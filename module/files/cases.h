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

/* An array of case_files, from one file or a folder. docs/evaluate.md gives the layouts. */
GArray *cases_find(const char *labels_path, const char *image_path, GError **error);

#endif

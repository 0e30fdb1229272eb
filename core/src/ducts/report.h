/* A tree's labels, findings and branches as JSON (docs/ducts.md). */
#ifndef SF_TREE_REPORT_H
#define SF_TREE_REPORT_H

#include "ducts/tree.h"

typedef struct {
    const sf_denser *call;
    const sf_tree *trees; /* the first is in the output with its own labels */
    int tree_count;
    const double *label_mm3; /* by value */
    const char *liver_doubt; /* a clause, or NULL */
    const int *doubted_at;   /* a voxel of the scan, or NULL */
} sf_tree_results;

/* The caller frees the text. NULL if memory ran out. */
char *sf_tree_report(const sf_tree_results *results);

#endif

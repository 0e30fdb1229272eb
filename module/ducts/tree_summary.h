/* What `slicefill ducts` says of a tree, to its user and in its report. */
#ifndef TREE_SUMMARY_H
#define TREE_SUMMARY_H

#include "ducts/tree.h"

/* A line for each of the gravest findings, and then "Found 12 mL of `noun`...". Free it with
 * g_free. */
char *tree_headline(const duct_tree *tree, const char *noun);

/* A line on the labels other than 1; NULL if all are empty. Free it with g_free. */
char *tree_label_volumes(const duct_tree *tree);

/* Adds the library's report, with volumes in mL and each finding's place in the patient. */
void tree_add_to_report(const duct_tree *tree, json_t *report);

#endif

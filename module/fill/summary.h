#ifndef SUMMARY_H
#define SUMMARY_H

#include "fill/filling.h"
#include "fill/findings.h"

/* Says in a few lines what a report holds: the findings, and then each label's axis, drawn slices,
 * what was filled, and why not. */
void summary_print(FILE *stream, json_t *report, const volume_file *labels, const char *output,
                   double seconds, const wording *words);

/* The slice most worth drawing, as "label 1 on z 7 (17.5 mm)"; NULL if there is none. Free it with
 * g_free. */
char *summary_next_slice(json_t *report, const volume_file *labels, const wording *words);

#endif

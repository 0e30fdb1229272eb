#ifndef SUMMARY_H
#define SUMMARY_H

#include "fill/filling.h"

/* Says in a few lines what a report holds: axis, drawn slices, what was filled, and why not. */
void summary_print(FILE *stream, json_t *report, const volume_file *labels, const char *output,
                   double seconds);

/* The slice most worth drawing, as "label 1 on z 7"; NULL if there is none. Free with g_free. */
char *summary_next_slice(json_t *report, const volume_file *labels);

#endif

#ifndef SUMMARY_H
#define SUMMARY_H

#include "fill/filling.h"

/* Says in a few lines what a report holds: axis, drawn slices, what was filled, and why not. */
void summary_print(FILE *stream, json_t *report, const volume_file *labels, const char *output,
                   double seconds);

#endif

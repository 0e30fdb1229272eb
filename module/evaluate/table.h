/* The results as plain text. */
#ifndef TABLE_H
#define TABLE_H

#include "evaluate/curves.h"
#include "evaluate/statistics.h"

#include <stdio.h>

/* The methods side by side. Each label gets its Dice if there are few, or all its metrics. */
void table_print(FILE *stream, const evaluation *results, const GArray *groups,
                 bool wants_every_label);

void table_print_curves(FILE *stream, const evaluation_settings *settings, const GArray *curves);

#endif

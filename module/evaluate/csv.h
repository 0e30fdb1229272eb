/* The results for spreadsheets. Free the texts with g_free. */
#ifndef CSV_H
#define CSV_H

#include "evaluate/curves.h"
#include "evaluate/statistics.h"

/* A row for each group and method. */
char *csv_of_groups(const evaluation *results, const GArray *groups);

/* A row for each gap and method. */
char *csv_of_gaps(const evaluation *results);
char *csv_of_curves(const evaluation_settings *settings, const GArray *curves);

#endif

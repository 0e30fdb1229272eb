#ifndef PAGE_H
#define PAGE_H

#include "evaluate/curves.h"
#include "evaluate/statistics.h"

/* The results as one HTML page, which has no script and loads nothing. */
GBytes *page_of(const evaluation *results, const GArray *groups, const GArray *curves,
                const char *source);

#endif

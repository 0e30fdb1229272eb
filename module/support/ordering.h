/* Comparisons for qsort and its kin. */
#ifndef ORDERING_H
#define ORDERING_H

#include <glib.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int compare_doubles(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* Of `char *`, which may be NULL. */
static inline int compare_texts(const void *a, const void *b) {
    return g_strcmp0(*(char *const *)a, *(char *const *)b);
}

#endif

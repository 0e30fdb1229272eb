/* Comparisons for qsort and its kin. */
#ifndef ORDERING_H
#define ORDERING_H

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int compare_doubles(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

#endif

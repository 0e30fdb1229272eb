/* What the tests take from POSIX, and MinGW lacks. */
#include <stdlib.h>

static inline int rand_r(unsigned *seed) {
    *seed = *seed * 1103515245u + 12345u; /* the C standard's example */
    return (int)(*seed >> 16) & RAND_MAX;
}

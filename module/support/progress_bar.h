/* A bar on standard error, shown only on a terminal. */
#ifndef PROGRESS_BAR_H
#define PROGRESS_BAR_H

#include <stdbool.h>
#include <stdint.h>

/* 3D Slicer reads the share done, 0 to 1, after this. */
#define PROGRESS_TAG "<filter-progress>"

typedef struct {
    const char *title;
    double from, span; /* the share of the whole that the present step covers */
    bool is_wanted, is_shown;
    int64_t next_update; /* monotonic microseconds */
    bool is_tagged;      /* print lines of PROGRESS_TAG on standard output instead */
} progress_bar;

progress_bar progress_bar_start(const char *title, bool is_quiet);

/* A slicefill_progress whose `user` is the bar. */
int progress_bar_update(void *user, double done);

void progress_bar_erase(progress_bar *bar);

void progress_print_tag(double share);

#endif

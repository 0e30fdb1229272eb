#include "support/progress_bar.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

enum { WIDTH = 30, MICROSECONDS_BETWEEN_UPDATES = 50000 };

progress_bar progress_bar_start(const char *title, bool is_quiet) {
    return (progress_bar){title, 0, 1, !is_quiet && isatty(STDERR_FILENO), false, 0};
}

int progress_bar_update(void *user, double done) {
    progress_bar *bar = user;
    if (!bar->is_wanted || g_get_monotonic_time() < bar->next_update)
        return 0;
    bar->next_update = g_get_monotonic_time() + MICROSECONDS_BETWEEN_UPDATES;
    bar->is_shown = true;
    const double share = bar->from + bar->span * done;
    g_autofree char *marks = g_strnfill((gsize)(share * WIDTH), '#');
    fprintf(stderr, "\r%s [%-*s] %3.0f%%", bar->title, WIDTH, marks, 100 * share);
    return 0;
}

void progress_bar_erase(progress_bar *bar) {
    if (bar->is_shown)
        fputs("\r\033[K", stderr);
    bar->is_shown = false;
}

#include "support/progress_bar.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

enum { WIDTH = 30, MICROSECONDS_BETWEEN_UPDATES = 50000 };

progress_bar progress_bar_start(const char *title, bool is_quiet) {
    return (progress_bar){
        .title = title, .span = 1, .is_wanted = !is_quiet && isatty(STDERR_FILENO)};
}

void progress_print_tag(double share) {
    printf(PROGRESS_TAG "%.3f</filter-progress>\n", share);
    fflush(stdout);
}

int progress_bar_update(void *user, double done) {
    progress_bar *bar = user;
    if (!(bar->is_wanted || bar->is_tagged) || g_get_monotonic_time() < bar->next_update)
        return 0;
    bar->next_update = g_get_monotonic_time() + MICROSECONDS_BETWEEN_UPDATES;
    const double share = bar->from + bar->span * done;
    if (bar->is_tagged) {
        progress_print_tag(share);
        return 0;
    }
    bar->is_shown = true;
    g_autofree char *marks = g_strnfill((gsize)(share * WIDTH), '#');
    fprintf(stderr, "\r%s [%-*s] %3.0f%%", bar->title, WIDTH, marks, 100 * share);
    return 0;
}

void progress_bar_erase(progress_bar *bar) {
    if (bar->is_shown)
        fputs("\r\033[K", stderr);
    bar->is_shown = false;
}

/* One HTML file on a fill: its findings, then every generated slice over the scan. */
#ifndef REVIEW_PAGE_H
#define REVIEW_PAGE_H

#include "fill/review.h"

typedef struct {
    const char *title;           /* NULL takes the labels' file name */
    const char *const *warnings; /* sentences for the top, ending with NULL; or NULL */
    const wording *words;
    int threads;
} review_page_options;

/* It has no script and loads nothing. Past its limits, it says what it leaves out. */
GBytes *review_page(const review *own, const review_page_options *options);

/* A page of only a title and sentences, which end with NULL: for a case that was not filled. */
GBytes *review_notice(const char *title, const char *const *sentences);

#endif

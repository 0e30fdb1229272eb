/* A set of a slice's pixels: an array of spans, by row and then column, of which no two touch. */
#ifndef SPANS_H
#define SPANS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int y, start, end; /* `end` is past the last pixel */
} span;

GArray *spans_new(void);

/* In any order, if spans_unite follows. An empty span is ignored. */
void spans_add(GArray *spans, span added);
void spans_add_all(GArray *spans, const GArray *added);
void spans_unite(GArray *spans);

/* For structures that start with a span. */
int spans_compare(const void *a, const void *b);

int64_t spans_area(const GArray *spans);
GArray *spans_subtract(const GArray *from, const GArray *taken);

/* These take time for `part`, and next to none for the other. */
bool spans_lie_within(const GArray *part, const GArray *whole);
bool spans_touch(const GArray *part, const GArray *other);

#endif

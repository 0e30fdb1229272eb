/* The 8-connected regions of a mask. */
#ifndef SF_REGIONS_H
#define SF_REGIONS_H

#include "shapes/plane.h"

/* Pixels u0 <= u < u1 of row v. */
typedef struct {
    int v, u0, u1;
    int region;
    int next; /* the same region's next span, or -1 */
} sf_span;

typedef struct {
    sf_box box;
    int64_t area;
    int64_t sum[2]; /* of u and of v over its pixels: exact, so mirrored shapes centre alike */
    int first_span;
} sf_region;

typedef struct {
    sf_region *regions;
    int count;
    sf_span *spans; /* by row, then by u */
    int span_count;
} sf_regions;

/* Two regions, by index, that share `area` pixels. */
typedef struct {
    int a, b;
    int area;
} sf_contact;

sf_regions sf_regions_find(sf_arena *arena, sf_mask mask);

/* Sets the `region` of spans that are sorted by row and then by u, and counts the regions. */
int sf_spans_number(sf_arena *arena, sf_span *spans, int count);

/* Sets one region's pixels in a mask whose box covers it. */
void sf_region_paint(const sf_regions *regions, int index, sf_mask mask);

/* One contact for each pair of overlapping spans, so a pair of regions may recur. */
sf_contact *sf_regions_contacts(sf_arena *arena, const sf_regions *a, const sf_regions *b,
                                int *count);

/* Disjoint sets over `parents`, which starts as 0, 1, 2... A set's root is its lowest member. */
int *sf_sets_create(sf_arena *arena, int count);
int sf_sets_root(int *parents, int member);
void sf_sets_join(int *parents, int a, int b);

#endif

/* Lays the regions of one slice over their partners on another. */
#ifndef SF_ALIGNMENT_H
#define SF_ALIGNMENT_H

#include "shapes/regions.h"

/* Some regions of one slice, as their spans by row, then by u. */
typedef struct {
    sf_span *spans;
    int span_count, region_count;
    bool *touched; /* scratch, by region of the whole slice */
} sf_span_cluster;

/* In pixels, from the lower slice to the higher. */
typedef struct {
    int u, v;
} sf_shift;

/* Pixels u0 <= u < u1 of row v on the lower slice, and the region that they lie in on each slice.
 */
typedef struct {
    int v, u0, u1;
    int regions[2];
} sf_shared_span;

/* Stores what two clusters share under a shift, and returns the count: fewer than their spans. */
int sf_span_clusters_intersect(const sf_span_cluster pair[2], sf_shift shift,
                               sf_shared_span *shared);

/* A shift with locally the most overlap, among those that leave no region untouched. Mirroring,
 * transposing or swapping the clusters does the same to it. Neither may be empty. `totals` are the
 * sums over each one's regions. */
sf_shift sf_span_clusters_align(sf_arena *arena, const sf_span_cluster pair[2],
                                const sf_region totals[2]);

#endif

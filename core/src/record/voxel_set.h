/* Sets of voxels as spans, slice by slice. Their cost follows the surface, not the volume. */
#ifndef SF_VOXEL_SET_H
#define SF_VOXEL_SET_H

#include "runs/measure.h"

#include <stdbool.h>

/* A voxel's place is u + v * SF_NEXT_ROW + slice * SF_NEXT_SLICE. */
#define SF_NEXT_ROW ((int64_t)1 << 16)
#define SF_NEXT_SLICE ((int64_t)1 << 32)

/* The places start <= place < end, all in one row. */
typedef struct {
    int64_t start, end;
} sf_voxel_span;

typedef struct {
    int axes[3];          /* of the volume, that u, v and the slice count along */
    sf_voxel_span *spans; /* rising, and never touching */
    size_t count;
} sf_voxel_set;

static inline int sf_place_u(int64_t place) {
    return (int)(place & 0xFFFF);
}
static inline int sf_place_v(int64_t place) {
    return (int)(place >> 16 & 0xFFFF);
}
static inline int sf_place_slice(int64_t place) {
    return (int)(place >> 32);
}

/* No voxel, on slices across `axis`. */
sf_voxel_set sf_set_empty(int axis);

sf_voxel_set sf_set_of_runs(sf_arena *arena, const sf_label_runs *label, int axis);
sf_label_runs sf_set_to_runs(sf_arena *arena, sf_voxel_set set, int along);

/* The same voxels on slices across `axis`. It may share its spans with `set`. */
sf_voxel_set sf_set_across(sf_arena *arena, sf_voxel_set set, int axis);

/* Likewise, with the axes of `order`. */
sf_voxel_set sf_set_ordered_like(sf_arena *arena, sf_voxel_set set, sf_voxel_set order);

/* On another grid, of `size`, without the voxels that leave it. */
sf_voxel_set sf_set_mapped(sf_arena *arena, sf_voxel_set set, const slicefill_grid_map *map,
                           const int64_t size[3], int axis);

/* Moves every place by `step`. Only for combining: it may reach one voxel past the volume. */
sf_voxel_set sf_set_shifted(sf_arena *arena, sf_voxel_set set, int64_t step);

/* Of two sets across the same axis. */
sf_voxel_set sf_set_union(sf_arena *arena, sf_voxel_set a, sf_voxel_set b);
sf_voxel_set sf_set_common(sf_arena *arena, sf_voxel_set a, sf_voxel_set b);
sf_voxel_set sf_set_without(sf_arena *arena, sf_voxel_set a, sf_voxel_set b);
sf_voxel_set sf_set_difference(sf_arena *arena, sf_voxel_set a, sf_voxel_set b);
bool sf_set_equals(sf_voxel_set a, sf_voxel_set b);

int64_t sf_set_voxels(sf_voxel_set set);
sf_extent sf_set_extent(sf_voxel_set set);

/* A view of the voxels on one slice. */
sf_voxel_set sf_set_slice(sf_voxel_set set, int slice);

/* A view of the spans that have a voxel at start <= place < end. */
sf_voxel_set sf_set_meeting(sf_voxel_set set, int64_t start, int64_t end);

/* Steps through the pairs of spans that share a face between two slices. Start from zeros. */
typedef struct {
    int below, above;
    int next_below, next_above;
} sf_span_pairs;
bool sf_set_next_stacked(sf_voxel_set set, sf_span_pairs *pair);

void sf_set_paint(sf_voxel_set set, const slicefill_volume *volume, int64_t label);

/* How many of the voxels hold a label in the volume. Those outside it hold none. */
int64_t sf_set_count_labelled(sf_voxel_set set, const slicefill_volume *volume);

/* The connected regions of each slice, with bits for the caller to mark them by. */
typedef struct {
    sf_voxel_set set;
    int *of_span; /* a region's number is that of its first span */
    uint8_t *marks;
} sf_set_regions;

sf_set_regions sf_set_regions_find(sf_arena *arena, sf_voxel_set set, bool joins_corners);

/* Gives `mark` to each region that shares a voxel with `other`. */
void sf_set_regions_mark(sf_set_regions regions, sf_voxel_set other, uint8_t mark);

/* The regions that have every mark of `with` and none of `without`. */
sf_voxel_set sf_set_regions_pick(sf_arena *arena, sf_set_regions regions, uint8_t with,
                                 uint8_t without);

#endif

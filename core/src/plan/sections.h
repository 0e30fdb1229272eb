/* A label cut across one axis. A section is one connected region of it on one slice. */
#ifndef SF_SECTIONS_H
#define SF_SECTIONS_H

#include "runs/measure.h"
#include "shapes/plane.h"

/* Pixels u0 <= u < u1 of row v. Here u and v are the axes in `sf_sections.plane`. */
typedef struct {
    uint16_t v, u0, u1;
} sf_stripe;

typedef struct {
    int slice;
    int level; /* of that slice, among those that have sections */
    sf_box box;
    int64_t area;
    int64_t sum[2];     /* of u and of v over its pixels */
    sf_stripe *stripes; /* by row, then by u */
    int stripe_count;
} sf_section;

typedef struct {
    int slice;
    int first, end; /* its sections */
    int64_t area;
} sf_level;

typedef struct {
    int axis;
    int plane[2]; /* the axes along and across stripes, which follow the label's runs if they can */
    bool is_by_slice;     /* each slice is one section */
    sf_section *sections; /* by slice */
    int count;
    sf_level *levels;
    int level_count;
} sf_sections;

/* With `only`, a flag for each slice of the volume, it takes just those, each as one section. */
sf_sections sf_sections_cut(sf_arena *arena, const sf_label_runs *label, const sf_extent *extent,
                            int axis, const bool *only);

/* The pixels that both have, once `a` is moved by `du`, `dv`. */
int64_t sf_section_overlap(const sf_section *a, const sf_section *b, int du, int dv);

/* From the centre of `a` to that of `b`, in pixels. Mirrored shapes give exactly the opposite. */
static inline double sf_section_offset(const sf_section *a, const sf_section *b, int along) {
    return ((double)b->sum[along] * (double)a->area - (double)a->sum[along] * (double)b->area) /
           ((double)a->area * (double)b->area);
}

/* The voxel of the section that is nearest to its centre. */
void sf_section_voxel(const sf_sections *cut, const sf_section *section, int at[3]);

/* Its stripes follow the slice's v. */
static inline bool sf_is_transposed(const sf_sections *cut) {
    return cut->plane[0] > cut->plane[1];
}

/* A box of sections as a box of the slice, whose u and v are in rising order; or the reverse. */
static inline sf_box sf_sections_box(const sf_sections *cut, sf_box box) {
    return sf_is_transposed(cut) ? (sf_box){box.v0, box.u0, box.v1, box.u1} : box;
}

/* Masks are those of the slice, and so not transposed. */
sf_mask sf_section_mask(sf_arena *arena, const sf_sections *cut, const sf_section *section);
void sf_stripes_paint(const sf_stripe *stripes, size_t count, bool is_transposed, sf_mask mask);

#endif

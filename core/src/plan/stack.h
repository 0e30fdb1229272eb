/* What a plan keeps of one label across one axis: its drawn slices, and each part's gaps. */
#ifndef SF_STACK_H
#define SF_STACK_H

#include "plan/finding.h"
#include "plan/parts.h"

/* What the parts of one gap have on one slice. */
typedef struct {
    int slice;
    int64_t area; /* 0 where someone erased them, or where there is no such slice */
    sf_box box;
    sf_stripe *stripes;
    size_t stripe_count;
} sf_drawn;

/* Its stripes are only counted if `drawn` has nowhere to put them. */
void sf_drawn_add(sf_drawn *drawn, const sf_sections *cut, const sf_section *section);

typedef struct {
    sf_drawn ends[2];  /* low and high */
    sf_drawn outer[2]; /* the next contours below and above */
    slicefill_verdict verdict;
    bool is_change; /* its two ends are different things */

    /* Of a gap that is left. */
    float logit; /* of its best link */
    bool is_between_finished;

    /* NULL, unless it is the reach beyond a part's last contour. Its far end is then empty, and may
     * be one slice outside the volume. */
    const struct sf_tip *tip;
} sf_stack_gap;

/* One voxel of a drawn section. */
typedef struct {
    int at[3];
    int part;
    int64_t area;
} sf_anchor;

typedef struct {
    int axis;
    bool is_transposed; /* stripes follow the slice's v */
    int *slices;        /* drawn for any part, or erased */
    int count;
    sf_stack_gap *gaps; /* by low and high slice */
    int gap_count;
    sf_stripe *storage;
    struct sf_tip *tips;  /* with their stripes after them */
    sf_findings findings; /* of the drawing */
    sf_anchor *anchors;   /* by slice; NULL if it has no gap to fill */
    int anchor_count;
} sf_stack;

/* Sets all but the findings and anchors. False when memory runs out; free the stack either way. */
bool sf_stack_build(sf_arena *arena, const sf_parts *parts, const bool *is_final, int slice_count,
                    sf_stack *stack);
void sf_stack_free(sf_stack *stack);

static inline int sf_gap_hidden_slices(const sf_stack_gap *gap) {
    return gap->ends[1].slice - gap->ends[0].slice - 1;
}
static inline sf_box sf_gap_box(const sf_stack_gap *gap) {
    return sf_box_union(gap->ends[0].box, gap->ends[1].box);
}

/* A guess at what filling it adds. */
static inline double sf_gap_voxels(const sf_stack_gap *gap) {
    return sf_gap_hidden_slices(gap) * (double)(gap->ends[0].area + gap->ends[1].area) / 2;
}

/* On all its hidden slices, and at their middle. */
sf_finding sf_gap_finding(const sf_stack *stack, const sf_stack_gap *gap, sf_finding_kind kind,
                          float weight);

sf_mask sf_stack_mask(sf_arena *arena, const sf_stack *stack, const sf_drawn *drawn);

/* The pixel size and slice spacing across `axis`, in units of the pixel's shorter side. */
void sf_relative_spacing(const double spacing[3], int axis, float pixel[2], float *slice_spacing);

#endif

#include "relations/evidence.h"

#include "base/numeric.h"

/* The pixels that speak against a relation may be this share of those compared. Where both are
 * drawn, they are sloppiness. Where only one is, they are the other's error, and so may be more,
 * unless nothing else speaks for the relation.
 */
static const double SLOPPY_SHARE = 0.1, ERRING_SHARE = 0.3;

typedef struct {
    int64_t compared;
    int64_t against_drawn,
        against_generated; /* drawn pixels, by what of the other they go against */
    int64_t both_drawn;    /* of those compared */
} tally;

static bool holds(tally count, bool is_shown) {
    return count.compared &&
           (double)count.against_drawn <= SLOPPY_SHARE * (double)count.both_drawn &&
           (double)count.against_generated <=
               (is_shown ? ERRING_SHARE : SLOPPY_SHARE) * (double)count.compared;
}

/* On one slice: a few pixels, or a line of them along a quarter of the outline. */
static bool is_sloppiness(int64_t pixels, int64_t area) {
    return pixels <= 4 || pixels * pixels <= area;
}

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

sf_slice_range sf_common_slices(const sf_structure *a, const sf_structure *b) {
    return (sf_slice_range){sf_max(a->extent.low[a->axis], b->extent.low[a->axis]),
                            sf_min(a->extent.high[a->axis], b->extent.high[a->axis])};
}

bool sf_is_drawn_inside(const sf_structure *inner, const sf_structure *outer) {
    tally count = {0};
    const sf_slice_range slices = sf_common_slices(inner, outer);
    for (int slice = slices.first; slice < slices.end; slice++) {
        const sf_layer_slice *in = sf_slice_of(inner, slice), *out = sf_slice_of(outer, slice);
        if (!in->drawn.count || !out->whole.count)
            continue;
        const int64_t area = sf_patch_area(in->drawn);
        const int64_t in_drawn = sf_patch_overlap(in->drawn, out->drawn);
        const int64_t in_generated = sf_patch_overlap(in->drawn, out->generated);
        const int64_t outside = area - in_drawn - in_generated;
        count.compared += area;
        /* One part of the outer may be drawn on a slice where another is generated. */
        if (out->generated.count && (in_generated || !in_drawn)) {
            count.against_generated += outside;
            continue;
        }
        if (!is_sloppiness(outside, area))
            return false;
        count.both_drawn += area;
        count.against_drawn += outside;
    }
    return holds(count, count.both_drawn > 0);
}

bool sf_are_drawn_abutting(const sf_structure *a, const sf_structure *b) {
    tally count = {0};
    bool touch = false;
    const sf_slice_range slices = sf_common_slices(a, b);
    for (int slice = slices.first; slice < slices.end; slice++) {
        const sf_layer_slice *p = sf_slice_of(a, slice), *q = sf_slice_of(b, slice);
        const int64_t p_area = sf_patch_area(p->drawn), q_area = sf_patch_area(q->drawn);
        const int64_t shared = sf_patch_overlap(p->drawn, q->drawn);
        if (!is_sloppiness(shared, least(p_area, q_area)))
            return false;
        touch = touch || sf_patch_is_near(p->drawn, q->drawn, SF_ABUTTING_REACH);
        count.both_drawn += least(p_area, q_area);
        count.against_drawn += shared;
        count.compared += least(p_area, q_area) + least(p_area, sf_patch_area(q->generated)) +
                          least(q_area, sf_patch_area(p->generated));
        count.against_generated +=
            sf_patch_overlap(p->drawn, q->generated) + sf_patch_overlap(q->drawn, p->generated);
    }
    return holds(count, touch);
}

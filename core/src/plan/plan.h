#ifndef SF_PLAN_H
#define SF_PLAN_H

#include "methods/logits.h"
#include "plan/refill.h"
#include "plan/stack.h"
#include "runs/measure.h"

typedef struct {
    sf_label_runs *label;
    sf_extent extent;
    sf_stack stacks[3];
    int stack_count; /* 0 for a label that was not asked for */
    size_t first_gap, gap_count;
    double tilt; /* degrees, if it is drawn on tilted planes */
} sf_label_plan;

/* Where a gap is, beside its public slicefill_gap. */
typedef struct {
    const sf_label_plan *label;
    const sf_stack *stack;
    const sf_stack_gap *gap;
    int64_t blocked_by; /* in the last run; 0 if nothing was in the way */
    sf_doubt *doubts;   /* by hidden slice, if the last run had a network */
    bool gained;        /* it claimed a voxel in the last run */
    bool is_kept;       /* in the last run, it stayed as the earlier fill left it */
} sf_gap_place;

/* Of its two contours together. */
static inline int64_t sf_gap_area(const sf_gap_place *place) {
    return place->gap->ends[0].area + place->gap->ends[1].area;
}

struct slicefill_plan {
    int64_t size[3];
    slicefill_type type;
    double spacing[3];
    double *slice_places[3]; /* see places.h */
    bool slices_listed;
    sf_runs runs;
    sf_label_plan *labels; /* one for each of `runs` */
    int64_t *absent;       /* asked for, but not in the volume */
    size_t absent_count;
    sf_refill *refill;
    slicefill_gap *gaps;
    sf_gap_place *places;
    size_t gap_count;
    sf_doubt *doubts;
    const char *method, *backend; /* of the last run */
    bool had_image;               /* likewise */
    slicefill_error gpu_note;     /* why the CPU stood in for a GPU in that run; or empty */
    char *report;
};

/* Fields that an earlier release's options lack get their defaults, as all do for NULL. */
slicefill_status sf_options_read(const slicefill_options *given, slicefill_options *options,
                                 slicefill_error *error);

#endif

/* The drawn slices of one label across one axis. */
#ifndef SF_STACK_H
#define SF_STACK_H

#include "runs/runs.h"
#include "shapes/plane.h"

typedef struct {
    int slice;
    int64_t area;           /* 0 for a slice that someone cleared */
    slicefill_verdict next; /* on the gap up to the next drawn slice; FILL if they are adjacent */
    sf_box box;
    sf_run *runs; /* after sf_stack_index */
    size_t run_count;
} sf_drawn;

typedef struct {
    int axis, along;
    sf_drawn *drawn;
    int count;
    sf_run *storage;
} sf_stack;

static inline int sf_stack_step(const sf_stack *stack, int index) {
    return stack->drawn[index + 1].slice - stack->drawn[index].slice;
}
int sf_stack_gap_count(const sf_stack *stack);

/* Sorts out the runs of every drawn slice, or only of those within one drawn slice of a gap: all
 * that a method reads. False when memory runs out. */
bool sf_stack_index(sf_arena *arena, sf_stack *stack, const sf_label_runs *label, bool every_slice);

sf_mask sf_stack_mask(sf_arena *arena, const sf_stack *stack, int index);
void sf_stack_free(sf_stack *stack);

/* The pixel size and slice spacing across `axis`, in units of the pixel's shorter side. */
void sf_relative_spacing(const double spacing[3], int axis, float pixel[2], float *slice_spacing);

#endif

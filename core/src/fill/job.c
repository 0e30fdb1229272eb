#include "fill/job.h"

#include "base/volume.h"

static sf_contour contour_at(sf_arena *arena, const sf_stack *stack, int index) {
    const sf_drawn *drawn = &stack->drawn[index];
    return (sf_contour){drawn->slice, (size_t)drawn->area, sf_stack_mask(arena, stack, index)};
}

/* The drawn slice one further out, if the planner or the caller joins it to this structure. So a
 * gap gets the same answer whether or not the caller declines those around it. */
static const sf_contour *neighbour(sf_arena *arena, const slicefill_plan *plan, size_t gap,
                                   int direction) {
    const sf_gap_place *place = &plan->places[gap];
    const int step = place->index + direction, index = step + (direction > 0);
    if (index < 0 || index >= place->stack->count || !place->stack->drawn[index].area)
        return NULL;
    if (sf_stack_step(place->stack, step) > 1 &&
        (plan->gaps + gap)[direction].verdict != SLICEFILL_GAP_FILL &&
        place->stack->drawn[step].next != SLICEFILL_GAP_FILL)
        return NULL;
    sf_contour *contour = SF_NEW(arena, sf_contour, 1);
    *contour = contour_at(arena, place->stack, index);
    return contour;
}

sf_job sf_job_create(const sf_run_inputs *inputs, size_t gap, sf_worker *worker) {
    const slicefill_plan *plan = inputs->plan;
    const sf_gap_place *place = &plan->places[gap];
    const int axis = place->stack->axis;
    sf_arena *arena = &worker->scratch;
    sf_job job = {
        .gap = plan->gaps[gap],
        .low = contour_at(arena, place->stack, place->index),
        .high = contour_at(arena, place->stack, place->index + 1),
        .before = neighbour(arena, plan, gap, -1),
        .after = neighbour(arena, plan, gap, 1),
        .bounds = {0, 0, (int)plan->size[sf_u_axis(axis)], (int)plan->size[sf_v_axis(axis)]},
        .network = inputs->network,
        .queue = sf_queue_create(inputs->gpu, arena),
        .worker = worker,
        .scratch = arena,
    };
    sf_relative_spacing(plan->spacing, axis, job.pixel, &job.slice_spacing);
    if (inputs->image) {
        slicefill_volume *image = SF_NEW(arena, slicefill_volume, 1);
        *image = sf_volume_across(inputs->image, axis);
        job.image = image;
    }
    return job;
}

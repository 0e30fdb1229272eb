#include "fill/job.h"

#include "base/volume.h"

static sf_contour contour_of(sf_arena *arena, const sf_stack *stack, const sf_drawn *drawn) {
    return (sf_contour){drawn->slice, (size_t)drawn->area, sf_stack_mask(arena, stack, drawn)};
}

/* The planner chose it, so a gap gets the same answer whichever others the caller declines. */
static const sf_contour *outer_contour(sf_arena *arena, const sf_gap_place *place, int side) {
    if (!place->gap->outer[side].area)
        return NULL;
    sf_contour *contour = SF_NEW(arena, sf_contour, 1);
    *contour = contour_of(arena, place->stack, &place->gap->outer[side]);
    return contour;
}

sf_job sf_job_create(const sf_run_inputs *inputs, size_t gap, sf_worker *worker) {
    const slicefill_plan *plan = inputs->plan;
    const sf_gap_place *place = &plan->places[gap];
    const int axis = place->stack->axis;
    sf_arena *arena = &worker->scratch;
    sf_job job = {
        .gap = plan->gaps[gap],
        .low = contour_of(arena, place->stack, &place->gap->ends[0]),
        .high = contour_of(arena, place->stack, &place->gap->ends[1]),
        .before = outer_contour(arena, place, 0),
        .after = outer_contour(arena, place, 1),
        .tip = place->gap->tip,
        .is_change = place->gap->is_change,
        .bounds = {0, 0, (int)plan->size[sf_u_axis(axis)], (int)plan->size[sf_v_axis(axis)]},
        .slice_places = plan->slice_places[axis],
        .network = place->gap->tip ? inputs->tip_network : inputs->network,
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

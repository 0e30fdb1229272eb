#include "plan/detect.h"

#include "base/volume.h"
#include "plan/crossing.h"
#include "plan/judge.h"

#include <stdlib.h>

typedef struct {
    sf_arena *arena;
    sf_label_plan *label;
    const sf_hints *hints;
    sf_profile profiles[3];
    bool *planes[3]; /* set for a label that is drawn across several axes */
    bool crossing;
} detection;

static bool is_drawn(const detection *found, int axis, int slice) {
    const sf_hints *hints = found->hints;
    const sf_profile *profile = &found->profiles[axis];
    const uint8_t *history = hints->history.slices[axis];
    if (history && history[slice] == SF_SLICE_EDITED)
        return true;
    if (!sf_profile_area(profile, slice))
        return false;
    if (found->crossing)
        return history ? history[slice] == SF_SLICE_DRAWN
                       : found->planes[axis] && found->planes[axis][slice - profile->first];
    return !hints->listed || hints->listed[slice];
}

/* Makes the next stack, unless the label crosses axes and has no plane across this one. */
static bool add_stack(detection *found, int axis, bool finished) {
    sf_label_plan *label = found->label;
    const sf_profile *profile = &found->profiles[axis];
    const uint8_t *history = found->hints->history.slices[axis];
    const int first = history ? 0 : profile->first;
    const int end = history ? (int)found->hints->plan->size[axis] : profile->end;
    size_t count = 0;
    for (int slice = first; slice < end; slice++)
        count += is_drawn(found, axis, slice);
    if (!count && found->crossing)
        return true;
    sf_stack *stack = &label->stacks[label->stack_count++];
    *stack = (sf_stack){axis, label->label->along, calloc(count + 1, sizeof(sf_drawn)), 0, NULL};
    if (!stack->drawn)
        return false;
    for (int slice = first; slice < end; slice++)
        if (is_drawn(found, axis, slice))
            stack->drawn[stack->count++] =
                (sf_drawn){.slice = slice, .area = sf_profile_area(profile, slice)};
    if (!sf_stack_index(found->arena, stack, label->label, found->crossing))
        return false;
    if (!found->hints->listed)
        sf_judge_gaps(found->arena, stack, found->hints->plan->spacing, finished);
    for (int i = 0; i + 1 < stack->count; i++) {
        int low = stack->drawn[i].slice, hidden = low + 1;
        /* What was joined before is joined again, and so is what another plane runs through. */
        while (found->crossing && hidden < stack->drawn[i + 1].slice &&
               sf_profile_area(profile, hidden))
            hidden++;
        if (hidden == stack->drawn[i + 1].slice ||
            (history && history[low + 1] == SF_SLICE_GENERATED))
            stack->drawn[i].next = SLICEFILL_GAP_FILL;
    }
    return true;
}

static bool add_crossing_stacks(detection *found) {
    found->crossing = true;
    return add_stack(found, 2, false) && add_stack(found, 1, false) && add_stack(found, 0, false);
}

static bool has_gap(const detection *found, int axis) {
    const sf_profile *profile = &found->profiles[axis];
    for (int slice = profile->first, last = -1; slice < profile->end; slice++)
        if (is_drawn(found, axis, slice)) {
            if (last >= 0 && slice - last > 1)
                return true;
            last = slice;
        }
    return false;
}

/* Slices were drawn across the axis along which the fewest voxels touch. Ties go to one with a gap,
 * then to the thickest slices, then to the last axis. */
static void rank_axes(const detection *found, const int64_t pairs[3], int ranked[3]) {
    const double *spacing = found->hints->plan->spacing;
    const bool gaps[3] = {has_gap(found, 0), has_gap(found, 1), has_gap(found, 2)};
    for (int axis = 0; axis < 3; axis++) {
        int rank = 0;
        for (int other = 0; other < 3; other++)
            rank += pairs[other] != pairs[axis]       ? pairs[other] < pairs[axis]
                    : gaps[other] != gaps[axis]       ? gaps[other]
                    : spacing[other] != spacing[axis] ? spacing[other] > spacing[axis]
                                                      : other > axis;
        ranked[rank] = axis;
    }
}

static bool fills_something(const sf_stack *stack) {
    for (int i = 0; i + 1 < stack->count; i++)
        if (sf_stack_step(stack, i) > 1 && stack->drawn[i].next == SLICEFILL_GAP_FILL)
            return true;
    return false;
}

/* A solid label can hide a forgotten slice across any axis. But a gap between two things on the
 * same few slices, or one that runs along clearly thicker slices, is anatomy. */
static bool may_hide_slices(const detection *found, int axis) {
    const sf_extent *extent = &found->label->extent;
    const double *spacing = found->hints->plan->spacing;
    const int in_plane[2] = {sf_u_axis(axis), sf_v_axis(axis)};
    for (int i = 0; i < 2 && !found->hints->listed; i++)
        if (extent->high[in_plane[i]] - extent->low[in_plane[i]] < 3 ||
            spacing[in_plane[i]] > 1.4 * spacing[axis])
            return false;
    return true;
}

/* Takes the first axis that has something to fill; failing that, the likeliest with gaps. */
static bool add_best_stack(detection *found, const int64_t pairs[3]) {
    sf_label_plan *label = found->label;
    int ranked[3];
    rank_axes(found, pairs, ranked);
    /* Drawn slice by slice: most voxels have no neighbour on one side or the other. */
    const bool sparse = 4 * pairs[ranked[0]] <= 3 * label->extent.voxels;
    for (int i = 0; i < 3; i++) {
        const int axis = ranked[i];
        const bool finished = i > 0 || !sparse;
        if (!has_gap(found, axis) || (finished && !may_hide_slices(found, axis)))
            continue;
        if (!add_stack(found, axis, i > 0))
            return false;
        const bool done = fills_something(&label->stacks[label->stack_count - 1]) || !finished;
        if (label->stack_count == 2) {
            sf_stack_free(&label->stacks[done ? 0 : 1]);
            if (done)
                label->stacks[0] = label->stacks[1];
            label->stacks[--label->stack_count] = (sf_stack){0};
        }
        if (done)
            return true;
    }
    return label->stack_count || add_stack(found, ranked[0], true);
}

bool sf_detect(sf_arena *arena, sf_label_plan *label, const sf_hints *hints) {
    detection found = {.arena = arena, .label = label, .hints = hints};
    int axis = hints->axis, earlier_axes = 0;
    for (int each = 0; each < 3; each++) {
        found.profiles[each] = sf_profile_of(arena, label->label, &label->extent, each);
        if (hints->history.slices[each] && hints->axis == SLICEFILL_FIND_AXIS) {
            earlier_axes++;
            axis = each;
        }
    }
    if (earlier_axes > 1)
        return add_crossing_stacks(&found);
    if (axis != SLICEFILL_FIND_AXIS)
        return add_stack(&found, axis, false);

    int64_t pairs[3];
    for (int each = 0; each < 3; each++)
        pairs[each] = sf_neighbour_pairs(label->label, each);
    /* In crossing planes some voxels touch along every axis, and far from all of them do. */
    const bool may_cross = !hints->listed && pairs[0] && pairs[1] && pairs[2] &&
                           2 * (pairs[0] + pairs[1] + pairs[2]) <= 5 * label->extent.voxels;
    if (may_cross &&
        sf_find_crossing_planes(arena, label->label, &label->extent, found.profiles, found.planes))
        return add_crossing_stacks(&found);
    return add_best_stack(&found, pairs);
}

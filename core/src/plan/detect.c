#include "plan/detect.h"

#include "base/volume.h"
#include "plan/crossing.h"
#include "plan/judge.h"
#include "plan/tilt.h"

#include <stdlib.h>

typedef struct {
    sf_arena *arena;
    sf_label_plan *label;
    const sf_hints *hints;
    sf_profile profiles[3];
    bool *planes[3]; /* by slice of each profile, if `crossing` */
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
        return found->planes[axis][slice - profile->first];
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
    if (!found->hints->listed && !found->hints->joined)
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
    sf_adopt_stray_voxels(found->arena, found->label->label, found->profiles, found->planes);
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

static bool has_blunt_ends(const detection *found, int axis) {
    const sf_profile *profile = &found->profiles[axis];
    const int64_t length = profile->end - profile->first, voxels = found->label->extent.voxels;
    return 10 * profile->area[0] * length >= 9 * voxels &&
           10 * profile->area[length - 1] * length >= 9 * voxels;
}

/* The longest stretch of slices that hold the label, or that lack it. */
static int longest_stretch(const sf_profile *profile, bool present) {
    int longest = 0;
    for (int i = 0, length = 0; i < profile->end - profile->first; i++) {
        length = (profile->area[i] > 0) == present ? length + 1 : 0;
        longest = sf_max(longest, length);
    }
    return longest;
}

/* A solid label can hide a forgotten slice across any axis. But a gap is anatomy if it lies between
 * two things on the same few slices, or runs along slices that are clearly the thickest, or along
 * those of the last axis when the label starts and stops bluntly on them. */
static bool may_hide_slices(const detection *found, int axis) {
    const sf_extent *extent = &found->label->extent;
    const double *spacing = found->hints->plan->spacing;
    const int in_plane[2] = {sf_u_axis(axis), sf_v_axis(axis)};
    if (found->hints->listed)
        return true;
    for (int i = 0; i < 2; i++)
        if (extent->high[in_plane[i]] - extent->low[in_plane[i]] < 3 ||
            spacing[in_plane[i]] > 1.4 * fmax(spacing[axis], spacing[in_plane[!i]]))
            return false;
    return axis == 2 || !has_blunt_ends(found, 2) ||
           (has_blunt_ends(found, axis) && longest_stretch(&found->profiles[axis], false) == 1);
}

/* At most three slices stand together somewhere, as they do in what is drawn slice by slice. */
static bool has_thin_block(const sf_profile *profile) {
    for (int slice = profile->first, thickness = 0; slice <= profile->end; slice++) {
        const bool present = sf_profile_area(profile, slice);
        if (!present && thickness && thickness <= 3)
            return true;
        thickness = present ? thickness + 1 : 0;
    }
    return false;
}

static bool add_refused_stack(detection *found, int axis, slicefill_verdict verdict) {
    if (!add_stack(found, axis, true))
        return false;
    const sf_stack *stack = &found->label->stacks[0];
    for (int i = 0; i < stack->count; i++)
        stack->drawn[i].next = verdict;
    return true;
}

/* Takes the first axis that has something to fill; failing that, the one that best explains why
 * not. */
static bool add_best_stack(detection *found, const int ranked[3]) {
    sf_label_plan *label = found->label;
    const bool sparse = has_thin_block(&found->profiles[ranked[0]]);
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
    int whole = 0;
    while (whole < 2 && has_gap(found, ranked[whole]))
        whole++;
    return label->stack_count || add_refused_stack(found, ranked[whole], SLICEFILL_GAP_APART);
}

static bool detect_afresh(detection *found) {
    sf_label_plan *label = found->label;
    const sf_hints *hints = found->hints;
    const int64_t voxels = label->extent.voxels;
    int64_t pairs[3];
    for (int axis = 0; axis < 3; axis++)
        pairs[axis] = sf_neighbour_pairs(label->label, axis);
    int ranked[3];
    rank_axes(found, pairs, ranked);
    const bool is_free = hints->axis == SLICEFILL_FIND_AXIS;
    const int thinnest = ranked[0];
    /* Crossing and tilted planes both run through adjacent slices, and are far from solid. */
    if (!hints->listed && longest_stretch(&found->profiles[thinnest], true) > 1 &&
        2 * (pairs[0] + pairs[1] + pairs[2]) <= 5 * voxels) {
        const sf_bit_grid grid = sf_bit_grid_create(found->arena, label->label, &label->extent);
        if (is_free &&
            sf_find_planes_across_two_axes(label->label, &grid, found->profiles, found->planes))
            return add_crossing_stacks(found);
        /* The side of a slab of two or three slices is a flat patch too. */
        bool may_cross = is_free;
        for (int axis = 0; axis < 3; axis++)
            may_cross &= longest_stretch(&found->profiles[axis], true) > 3;
        if (may_cross && sf_find_planes_by_patches(found->arena, label->label, &grid,
                                                   found->profiles, found->planes))
            return add_crossing_stacks(found);
        label->tilt = sf_find_tilt(found->arena, label->label, &grid, thinnest, pairs[thinnest],
                                   hints->plan->spacing);
        if (label->tilt)
            return add_refused_stack(found, is_free ? thinnest : hints->axis, SLICEFILL_GAP_TILTED);
    }
    return is_free ? add_best_stack(found, ranked) : add_stack(found, hints->axis, false);
}

bool sf_detect(sf_arena *arena, sf_label_plan *label, const sf_hints *hints) {
    detection found = {.arena = arena, .label = label, .hints = hints};
    int earlier_axes = 0, earlier_axis = 0;
    for (int axis = 0; axis < 3; axis++) {
        const sf_profile profile = sf_profile_of(arena, label->label, &label->extent, axis);
        const uint8_t *history = hints->history.slices[axis];
        found.profiles[axis] = profile;
        found.planes[axis] = SF_ZEROED(arena, bool, (size_t)(profile.end - profile.first));
        for (int slice = profile.first; history && slice < profile.end; slice++)
            found.planes[axis][slice - profile.first] = sf_was_drawn(history[slice]);
        earlier_axes += history != NULL;
        earlier_axis = history ? axis : earlier_axis;
    }
    if (!earlier_axes || hints->axis != SLICEFILL_FIND_AXIS)
        return detect_afresh(&found);
    return earlier_axes > 1 ? add_crossing_stacks(&found) : add_stack(&found, earlier_axis, false);
}

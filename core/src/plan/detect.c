#include "plan/detect.h"

#include "plan/axes.h"
#include "plan/crossing.h"
#include "plan/drawing_checks.h"
#include "plan/tilt.h"
#include "plan/tips.h"
#include "plan/tuning.h"

typedef struct {
    sf_arena *arena;
    sf_label_plan *label;
    const sf_hints *hints;
    sf_axes axes;
    bool *planes[3]; /* by slice of each profile, if `crossing` */
    bool crossing;
} detection;

static bool *slice_flags(const detection *found, int axis) {
    return SF_ZEROED(found->arena, bool, (size_t)found->hints->plan->size[axis]);
}

/* The slices that are taken whole, because the caller lists them or planes cross; or NULL. */
static const bool *whole_slices(const detection *found, int axis) {
    const sf_profile *profile = &found->axes.profiles[axis];
    const uint8_t *history = found->hints->history.slices[axis];
    if (!found->crossing && !found->hints->listed)
        return NULL;
    bool *slices = slice_flags(found, axis);
    for (int slice = profile->first; slice < profile->end; slice++)
        slices[slice] = (history && history[slice] == SF_SLICE_EDITED) ||
                        (found->crossing ? found->planes[axis][slice - profile->first]
                                         : found->hints->listed[slice]);
    return slices;
}

/* What was joined before is joined again, and so is what another plane runs through. */
static sf_settled settled_across(const detection *found, int axis) {
    const sf_hints *hints = found->hints;
    const uint8_t *history = hints->history.slices[axis];
    sf_settled settled = {.joins_all = hints->joined || hints->listed};
    if (!history && !found->crossing)
        return settled;
    bool *is_final = slice_flags(found, axis), *is_spanned = slice_flags(found, axis);
    for (int slice = 0; slice < hints->plan->size[axis]; slice++) {
        is_final[slice] = history && history[slice] == SF_SLICE_EDITED;
        is_spanned[slice] =
            is_final[slice] || (history && history[slice] == SF_SLICE_GENERATED) ||
            (found->crossing && sf_profile_area(&found->axes.profiles[axis], slice));
    }
    settled.is_final = is_final;
    settled.is_spanned = is_spanned;
    if (history) {
        settled.passages.generated = hints->history.generated;
        settled.erased = hints->history.erased;
    }
    return settled;
}

/* Makes the next stack, unless the label crosses axes and has no plane across this one. */
static bool add_stack(detection *found, int axis) {
    sf_label_plan *label = found->label;
    const sf_hints *hints = found->hints;
    sf_arena *arena = found->arena;
    const sf_arena_mark mark = arena->top;
    const sf_sections cut =
        sf_sections_cut(arena, label->label, &label->extent, axis, whole_slices(found, axis));
    if (!cut.count && found->crossing)
        return true;
    sf_stack *stack = &label->stacks[label->stack_count++];
    *stack = (sf_stack){.axis = axis};
    if (!cut.count)
        return true;
    sf_links *links =
        sf_links_find(arena, cut, hints->plan->spacing, sf_is_solid(&found->axes, axis));
    links->slice_places = hints->plan->slice_places[axis];
    const sf_habits habits = sf_habits_of(arena, links);
    if (hints->sink)
        sf_judge_sample(arena, &habits, hints->scan, hints->sink, hints->sink_user);
    sf_judge(arena, &habits, hints->listed ? NULL : hints->scan);
    const sf_settled settled = settled_across(found, axis);
    const sf_parts parts = sf_parts_follow(arena, &habits, settled);
    const int slices = (int)hints->plan->size[axis];
    const bool is_done =
        sf_stack_build(arena, &parts, settled.is_final, slices, stack) &&
        (found->crossing || sf_check_drawing(arena, &parts, slices, hints->scan, stack)) &&
        (found->crossing || label->tilt || !hints->extends ||
         sf_tips_add(arena, &parts, &settled, slices, stack));
    arena->top = mark;
    return is_done;
}

static bool add_crossing_stacks(detection *found) {
    found->crossing = true;
    sf_adopt_stray_voxels(found->arena, found->label->label, found->axes.profiles, found->planes);
    return add_stack(found, 2) && add_stack(found, 1) && add_stack(found, 0);
}

static bool add_refused_stack(detection *found, int axis, slicefill_verdict verdict) {
    if (!add_stack(found, axis))
        return false;
    sf_stack *stack = &found->label->stacks[0];
    stack->findings.count = 0;
    for (int i = 0; i < stack->gap_count; i++) {
        stack->gaps[i].verdict = stack->gaps[i].tip ? SLICEFILL_GAP_FILL : verdict;
        stack->gaps[i].logit = -INFINITY;
    }
    return true;
}

static double voxels_to_fill(const sf_stack *stack) {
    double voxels = 0;
    for (const sf_stack_gap *gap = stack->gaps; gap < stack->gaps + stack->gap_count; gap++)
        voxels += gap->verdict == SLICEFILL_GAP_FILL && !gap->tip ? sf_gap_voxels(gap) : 0;
    return voxels;
}

/* Keeps the axis that fills most. In a tie the earlier stays, being the likelier. */
static bool try_axis(detection *found, int axis) {
    sf_label_plan *label = found->label;
    if (!add_stack(found, axis))
        return false;
    if (label->stack_count == 2) {
        const int kept = voxels_to_fill(&label->stacks[1]) > voxels_to_fill(&label->stacks[0]);
        sf_stack_free(&label->stacks[!kept]);
        label->stacks[0] = label->stacks[kept];
        label->stacks[--label->stack_count] = (sf_stack){0};
    }
    return true;
}

/* A label that looks finished may lack a few slices across any axis. It may also have a part that
 * is still sparse, beside finished ones that leave no slice empty. */
static bool is_worth_trying(const detection *found, int axis) {
    const sf_axes *axes = &found->axes;
    if (found->hints->listed)
        return axes->has_gap[axis];
    return (axes->has_gap[axis] || axis == sf_scan_axis(axes)) && sf_may_hide_slices(axes, axis);
}

static bool try_axes(detection *found, int first_rank, bool with_gap) {
    for (int rank = first_rank; rank < 3; rank++) {
        const int axis = found->axes.ranked[rank];
        if (found->axes.has_gap[axis] == with_gap && is_worth_trying(found, axis) &&
            !try_axis(found, axis))
            return false;
    }
    return true;
}

static int likeliest_without_gap(const sf_axes *axes) {
    int rank = 0;
    while (rank < 2 && axes->has_gap[axes->ranked[rank]])
        rank++;
    return axes->ranked[rank];
}

static bool add_best_stack(detection *found) {
    sf_label_plan *label = found->label;
    const sf_axes *axes = &found->axes;
    const int likeliest = axes->ranked[0];
    const bool is_sparse =
        sf_is_sparse(axes, likeliest) && (axes->has_gap[likeliest] || !found->hints->listed);
    if (is_sparse && !add_stack(found, likeliest))
        return false;
    /* A slip beside a finished organ looks sparse across any axis, so the others are tried too. */
    if (is_sparse && (axes->is_stroked || found->hints->listed || !sf_is_solid(axes, likeliest)))
        return true;
    const int first_untried = is_sparse ? 1 : 0;
    if (!try_axes(found, first_untried, true) || !try_axes(found, first_untried, false))
        return false;
    return label->stack_count ||
           add_refused_stack(found, likeliest_without_gap(axes), SLICEFILL_GAP_APART);
}

static bool finds_crossing_planes(detection *found, const sf_bit_grid *grid) {
    const sf_label_runs *runs = found->label->label;
    const sf_profile *profiles = found->axes.profiles;
    const int thinnest = found->axes.ranked[0];
    /* A slip beside a contour touches it in a few voxels, and ends on that one slice. With a slip
     * on either side, three slices in a row hold something. */
    const bool touches_little = found->axes.pairs[thinnest] < SF_SPECK_PIXELS;
    if (touches_little && sf_longest_stretch(&profiles[thinnest], true) <= 3 &&
        !sf_runs_through_three_slices(runs, grid, thinnest))
        return false;
    if (sf_find_planes_across_two_axes(runs, grid, profiles, found->planes))
        return true;
    if (touches_little)
        return false;
    /* The side of a slab of two or three slices is a flat patch too. */
    for (int axis = 0; axis < 3; axis++)
        if (sf_longest_stretch(&profiles[axis], true) <= 3)
            return false;
    return sf_find_planes_by_patches(found->arena, runs, grid, profiles, found->planes);
}

/* Both kinds of plane run through adjacent slices. A plane has up to two pairs of neighbours for
 * each voxel, where a solid has three. */
static bool may_cross_or_tilt(const sf_axes *axes) {
    const int64_t pairs = axes->pairs[0] + axes->pairs[1] + axes->pairs[2];
    return !axes->is_stroked && sf_longest_stretch(&axes->profiles[axes->ranked[0]], true) > 1 &&
           2 * pairs <= 5 * axes->extent->voxels;
}

static bool detect_afresh(detection *found) {
    sf_label_plan *label = found->label;
    const sf_hints *hints = found->hints;
    const sf_axes *axes = &found->axes;
    const bool is_free = hints->axis == SLICEFILL_FIND_AXIS;
    const int thinnest = axes->ranked[0];
    if (!hints->listed && may_cross_or_tilt(axes)) {
        const sf_bit_grid grid = sf_bit_grid_create(found->arena, label->label, &label->extent);
        if (is_free && finds_crossing_planes(found, &grid))
            return add_crossing_stacks(found);
        label->tilt = sf_find_tilt(found->arena, label->label, &grid, thinnest,
                                   axes->pairs[thinnest], hints->plan->spacing);
        if (label->tilt)
            return add_refused_stack(found, is_free ? thinnest : hints->axis, SLICEFILL_GAP_TILTED);
    }
    return is_free ? add_best_stack(found) : add_stack(found, hints->axis);
}

bool sf_detect(sf_arena *arena, sf_label_plan *label, const sf_hints *hints) {
    detection found = {arena, label, hints,
                       .axes = sf_axes_measure(arena, label->label, &label->extent,
                                               hints->plan->spacing, hints->listed)};
    int earlier_axes = 0, earlier_axis = 0;
    for (int axis = 0; axis < 3; axis++) {
        const sf_profile *profile = &found.axes.profiles[axis];
        const uint8_t *history = hints->history.slices[axis];
        found.planes[axis] = SF_ZEROED(arena, bool, (size_t)(profile->end - profile->first));
        for (int slice = profile->first; history && slice < profile->end; slice++)
            found.planes[axis][slice - profile->first] = sf_was_drawn(history[slice]);
        earlier_axes += history != NULL;
        earlier_axis = history ? axis : earlier_axis;
    }
    if (!earlier_axes || hints->axis != SLICEFILL_FIND_AXIS)
        return detect_afresh(&found);
    return earlier_axes > 1 ? add_crossing_stacks(&found) : add_stack(&found, earlier_axis);
}

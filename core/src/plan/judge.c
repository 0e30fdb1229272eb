#include "plan/judge.h"

#include "shapes/distance.h"

#include <stdlib.h>

/* What is drawn on one side of a gap, up to the next unusual gap. */
typedef struct {
    int count, length; /* drawn slices, and the slices that they span */
    double edge_area;
    double shrunk_to; /* the edge's area as a share of the largest of the last few slices */
    double ends_in;   /* slices until the area would reach zero */
} gap_side;

static int by_size(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static bool stands_alone(const sf_stack *stack, int index) {
    return (index == 0 || sf_stack_step(stack, index - 1) > 1) &&
           (index + 1 == stack->count || sf_stack_step(stack, index) > 1);
}

static bool has_three_adjacent(const sf_stack *stack) {
    for (int i = 0; i + 2 < stack->count; i++)
        if (stack->drawn[i + 2].slice - stack->drawn[i].slice == 2)
            return true;
    return false;
}

/* The median step beside slices that stand alone, so that a finished part does not hide the habit
 * of the rest. A few such steps may only be specks near a finished structure; then all count. */
static int usual_step(sf_arena *arena, const sf_stack *stack) {
    int *steps = SF_NEW(arena, int, (size_t)stack->count), count = 0;
    const bool partly_finished = has_three_adjacent(stack);
    for (int i = 0; i + 1 < stack->count; i++)
        if (partly_finished ? stands_alone(stack, i) || stands_alone(stack, i + 1)
                            : sf_stack_step(stack, i) > 1)
            steps[count++] = sf_stack_step(stack, i);
    if (!count || (partly_finished && (count < 3 || 8 * count < stack->count)))
        for (count = 0; count + 1 < stack->count; count++)
            steps[count] = sf_stack_step(stack, count);
    qsort(steps, (size_t)count, sizeof *steps, by_size);
    return steps[(count - 1) / 2];
}

static bool is_usual(int step, int usual) {
    return 2 * step <= 3 * usual;
}

static gap_side measure_side(const sf_stack *stack, int edge, int direction, int usual) {
    const sf_drawn *drawn = stack->drawn;
    gap_side side = {1, 1, (double)drawn[edge].area, 1, INFINITY};
    for (int i = edge + direction; i >= 0 && i < stack->count; i += direction) {
        if (!is_usual(abs(drawn[i].slice - drawn[i - direction].slice), usual))
            break;
        int distance = abs(drawn[i].slice - drawn[edge].slice);
        double loss = (double)drawn[i].area - side.edge_area;
        side.length = distance + 1;
        if (++side.count <= 4 && loss > 0) {
            /* Near the tip of a rounded structure, area falls linearly. */
            side.shrunk_to = fmin(side.shrunk_to, side.edge_area / (double)drawn[i].area);
            side.ends_in = fmin(side.ends_in, distance * side.edge_area / loss);
        }
    }
    return side;
}

static bool tapers(gap_side side, int step, double share) {
    return side.shrunk_to < share && side.ends_in <= step;
}

/* Both sides close, or one clearly does while the other is too large to be its tip. */
static bool has_waist(gap_side low, gap_side high, int step) {
    if (step == 2) /* one forgotten slice, unless both sides are plainly tips */
        return tapers(low, step + 1, 0.7) && tapers(high, step + 1, 0.7);
    return (tapers(low, step, 0.85) && tapers(high, step, 0.85)) ||
           (tapers(low, step, 0.5) && high.edge_area >= low.edge_area) ||
           (tapers(high, step, 0.5) && low.edge_area >= high.edge_area);
}

static bool is_too_long(gap_side low, gap_side high, int step, int usual) {
    if (sf_min(low.count, high.count) < 3) /* too little to be a structure on its own */
        return false;
    if (usual == 1 && sf_min(low.count, high.count) >= 4) /* two solid bodies */
        return 4 * (step - 1) > 5 * sf_min(low.length, high.length);
    return step > 4 * usual && step - 1 > 2 * (low.length + high.length);
}

static double share_within(sf_arena *arena, sf_mask from, sf_mask to, const float pixel[2],
                           float reach) {
    sf_field distance = sf_signed_distance(arena, to, sf_box_union(from.box, to.box), pixel);
    double near = 0;
    for (int v = from.box.v0; v < from.box.v1; v++)
        for (int u = from.box.u0; u < from.box.u1; u++)
            near += sf_mask_at(from, u, v) &&
                    distance.values[sf_box_index(distance.box, u, v)] <= reach;
    return near / (double)sf_mask_area(from);
}

/* The contour at `edge`, moved on at the pace at which it came from the slice before. */
static sf_mask carried_on(const sf_stack *stack, sf_mask mask, int edge, int direction, int step) {
    const sf_drawn *from = &stack->drawn[edge - direction], *to = &stack->drawn[edge];
    const double gaps = 0.5 * step / abs(to->slice - from->slice);
    const int du = to->box.u0 + to->box.u1 - from->box.u0 - from->box.u1;
    const int dv = to->box.v0 + to->box.v1 - from->box.v0 - from->box.v1;
    mask.box = sf_box_move(mask.box, (int)lround(gaps * du), (int)lround(gaps * dv));
    return mask;
}

/* A quarter of either contour is where the other could have drifted to, at most `radii` times the
 * radius of the smaller. */
static bool lie_over_each_other(sf_arena *arena, const sf_stack *stack, int index,
                                const double spacing[3], float radii) {
    const float drift = 0.5f; /* sideways mm for each mm across the gap */
    const sf_drawn *drawn = &stack->drawn[index];
    const int step = sf_stack_step(stack, index);
    float pixel[2], slice_spacing;
    sf_relative_spacing(spacing, stack->axis, pixel, &slice_spacing);
    const float area = sf_minf((float)drawn[0].area, (float)drawn[1].area) * pixel[0] * pixel[1];
    const float reach =
        sf_minf(drift * slice_spacing * (float)step, 2 + radii * sqrtf(area / (float)M_PI));
    sf_arena_mark mark = arena->top;
    sf_mask low = sf_stack_mask(arena, stack, index), high = sf_stack_mask(arena, stack, index + 1);
    const bool near = share_within(arena, low, high, pixel, reach) >= 0.25 ||
                      share_within(arena, high, low, pixel, reach) >= 0.25 ||
                      (index > 0 && drawn[-1].area &&
                       2 * sf_mask_overlap(carried_on(stack, low, index, 1, step), high) >
                           (size_t)drawn[0].area) ||
                      (index + 2 < stack->count && drawn[2].area &&
                       2 * sf_mask_overlap(carried_on(stack, high, index + 1, -1, step), low) >
                           (size_t)drawn[1].area);
    arena->top = mark;
    return near;
}

static slicefill_verdict judge_unusual(sf_arena *arena, const sf_stack *stack, int index,
                                       const double spacing[3], int usual) {
    const int step = sf_stack_step(stack, index);
    const gap_side low = measure_side(stack, index, -1, usual);
    const gap_side high = measure_side(stack, index + 1, 1, usual);
    if (has_waist(low, high, step))
        return SLICEFILL_GAP_TAPERS;
    if (is_too_long(low, high, step, usual))
        return SLICEFILL_GAP_TOO_LONG;
    /* A lone slice is likelier to belong to its neighbour than a stack is. */
    const float radii = low.count == 1 || high.count == 1 ? 2 : 0.5f;
    return lie_over_each_other(arena, stack, index, spacing, radii) ? SLICEFILL_GAP_FILL
                                                                    : SLICEFILL_GAP_APART;
}

void sf_judge_gaps(sf_arena *arena, sf_stack *stack, const double spacing[3], bool finished) {
    const int longest_habit = 16; /* longer steps may be those between scattered lesions */
    if (stack->count < 2)
        return;
    const int usual = finished ? 1 : usual_step(arena, stack);
    for (int i = 0; i + 1 < stack->count; i++) {
        const int step = sf_stack_step(stack, i);
        if (!stack->drawn[i].area || !stack->drawn[i + 1].area)
            continue;
        if (!is_usual(step, usual))
            stack->drawn[i].next = judge_unusual(arena, stack, i, spacing, usual);
        else if (step > longest_habit && stack->count > 2 &&
                 !lie_over_each_other(arena, stack, i, spacing, INFINITY))
            stack->drawn[i].next = SLICEFILL_GAP_APART;
    }
}

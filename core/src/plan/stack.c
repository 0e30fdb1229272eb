#include "plan/stack.h"

#include "base/volume.h"
#include "runs/measure.h"

#include <stdlib.h>
#include <string.h>

int sf_stack_gap_count(const sf_stack *stack) {
    int count = 0;
    for (int i = 0; i + 1 < stack->count; i++)
        count += sf_stack_step(stack, i) > 1;
    return count;
}

static bool is_near_gap(const sf_stack *stack, int index) {
    for (int i = sf_max(index - 2, 0); i <= index + 1 && i + 1 < stack->count; i++)
        if (sf_stack_step(stack, i) > 1)
            return true;
    return false;
}

static sf_box run_box(const sf_stack *stack, const sf_run *run) {
    int u = sf_u_axis(stack->axis), v = sf_v_axis(stack->axis);
    return (sf_box){run->at[u], run->at[v], run->at[u] + (u == stack->along ? run->length : 1),
                    run->at[v] + (v == stack->along ? run->length : 1)};
}

/* Counts each wanted slice's runs, and stores them too once there is room. `upcoming` holds, for
 * each slice from the stack's first, the next wanted drawn slice, or NULL. */
static size_t distribute(sf_stack *stack, const sf_label_runs *label, sf_drawn **upcoming) {
    const int first = stack->drawn[0].slice, last = stack->drawn[stack->count - 1].slice;
    size_t total = 0;
    for (const sf_run *run = label->runs; run < label->runs + label->count; run++) {
        int end = sf_run_end(label, run, stack->axis);
        sf_drawn *drawn = upcoming[sf_clamp(run->at[stack->axis], first, last + 1) - first];
        for (; drawn && drawn->slice < end; drawn = upcoming[drawn->slice + 1 - first]) {
            if (stack->storage) {
                drawn->runs[drawn->run_count] = *run;
                drawn->box = sf_box_union(drawn->box, run_box(stack, run));
            }
            drawn->run_count++;
            total++;
        }
    }
    return total;
}

bool sf_stack_index(sf_arena *arena, sf_stack *stack, const sf_label_runs *label,
                    bool every_slice) {
    if (!stack->count || (!every_slice && !sf_stack_gap_count(stack)))
        return true;
    const int first = stack->drawn[0].slice, last = stack->drawn[stack->count - 1].slice;
    sf_drawn **upcoming = SF_ZEROED(arena, sf_drawn *, (size_t)(last - first) + 2);
    for (int i = 0; i < stack->count; i++)
        if (every_slice || is_near_gap(stack, i))
            upcoming[stack->drawn[i].slice - first] = &stack->drawn[i];
    for (int i = last - first; i >= 0; i--)
        upcoming[i] = upcoming[i] ? upcoming[i] : upcoming[i + 1];

    sf_run *next = malloc((distribute(stack, label, upcoming) + 1) * sizeof *next);
    if (!next)
        return false;
    stack->storage = next;
    for (sf_drawn *drawn = stack->drawn; drawn < stack->drawn + stack->count; drawn++) {
        drawn->runs = next;
        next += drawn->run_count;
        drawn->run_count = 0;
    }
    distribute(stack, label, upcoming);
    return true;
}

sf_mask sf_stack_mask(sf_arena *arena, const sf_stack *stack, int index) {
    const sf_drawn *drawn = &stack->drawn[index];
    sf_mask mask = sf_mask_create(arena, drawn->box);
    for (size_t i = 0; i < drawn->run_count; i++) {
        sf_box box = run_box(stack, &drawn->runs[i]);
        for (int v = box.v0; v < box.v1; v++)
            memset(mask.pixels + sf_box_index(mask.box, box.u0, v), 1, (size_t)sf_box_width(box));
    }
    return mask;
}

void sf_stack_free(sf_stack *stack) {
    free(stack->drawn);
    free(stack->storage);
    *stack = (sf_stack){0};
}

void sf_relative_spacing(const double spacing[3], int axis, float pixel[2], float *slice_spacing) {
    double u = spacing[sf_u_axis(axis)], v = spacing[sf_v_axis(axis)], unit = fmin(u, v);
    pixel[0] = (float)(u / unit);
    pixel[1] = (float)(v / unit);
    *slice_spacing = (float)(spacing[axis] / unit);
}

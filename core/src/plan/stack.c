#include "plan/stack.h"

#include "base/volume.h"

#include <stdlib.h>
#include <string.h>

/* The members that share two slices. Those of a side are starts[side] <= i < starts[side + 1]. */
typedef struct {
    int starts[3];
    int slices[2];
    bool is_refused;
} group;

typedef struct {
    const sf_parts *parts;
    const sf_sections *cut;
    group *groups;
    int count;
    int *group_of[2];   /* by direction and section: its joined group of least step, or -1 */
    int64_t *tally;     /* by group; all 0 between uses */
    size_t stripes;     /* taken so far */
    sf_stripe *storage; /* NULL while they are counted */
} building;

static int step_of(const group *own) {
    return own->slices[1] - own->slices[0];
}

static void find_groups(sf_arena *arena, building *state) {
    const sf_parts *parts = state->parts;
    state->groups = SF_NEW(arena, group, (size_t)parts->member_count);
    for (int side = 0; side < 2; side++)
        state->group_of[side] = memset(SF_NEW(arena, int, (size_t)state->cut->count), -1,
                                       (size_t)state->cut->count * sizeof(int));
    group *own = NULL;
    for (int i = 0; i < parts->member_count; i++) {
        const sf_member *member = &parts->members[i];
        if (!own || own->slices[0] != member->slices[0] || own->slices[1] != member->slices[1] ||
            own->is_refused != member->is_refused) {
            own = &state->groups[state->count++];
            *own = (group){{i, i, i}, {member->slices[0], member->slices[1]}, member->is_refused};
        }
        own->starts[1] += !member->side;
        own->starts[2]++;
        if (member->section >= 0 && !member->is_refused &&
            parts->goes_to[member->side][member->section] == member->slices[!member->side])
            state->group_of[member->side][member->section] = state->count - 1;
    }
    state->tally = SF_ZEROED(arena, int64_t, (size_t)state->count);
}

/* The group in which most of one side goes on outwards; NULL if none does, or in a tie. */
static const group *next_outwards(const building *state, const group *own, int side) {
    int best = -1;
    int64_t most = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int i = own->starts[side]; i < own->starts[side + 1]; i++) {
            const int section = state->parts->members[i].section;
            const int next = section < 0 ? -1 : state->group_of[!side][section];
            if (next >= 0 && !pass) {
                state->tally[next] += state->cut->sections[section].area;
            } else if (next >= 0) {
                if (state->tally[next] >= most)
                    best = state->tally[next] > most ? next : -1;
                most = state->tally[next] > most ? state->tally[next] : most;
                state->tally[next] = 0;
            }
        }
    return best < 0 ? NULL : &state->groups[best];
}

static bool is_within_stroke(const building *state, const group *own, int side) {
    const sf_trail *trails = state->parts->habits->trails[side];
    for (int i = own->starts[!side]; i < own->starts[!side + 1]; i++) {
        const int section = state->parts->members[i].section;
        if (section < 0 || trails[section].stroke_thickness == 1)
            return false;
    }
    return step_of(own) == 1;
}

void sf_drawn_add(sf_drawn *drawn, const sf_sections *cut, const sf_section *section) {
    if (drawn->stripes)
        memcpy(drawn->stripes + drawn->stripe_count, section->stripes,
               (size_t)section->stripe_count * sizeof *drawn->stripes);
    drawn->stripe_count += (size_t)section->stripe_count;
    drawn->area += section->area;
    drawn->box = sf_box_union(drawn->box, sf_sections_box(cut, section->box));
}

static sf_drawn take_contour(building *state, const group *own, int side) {
    sf_drawn drawn = {own->slices[side],
                      .stripes = state->storage ? state->storage + state->stripes : NULL};
    for (int i = own->starts[side]; i < own->starts[side + 1]; i++) {
        const int section = state->parts->members[i].section;
        if (section >= 0)
            sf_drawn_add(&drawn, state->cut, &state->cut->sections[section]);
    }
    state->stripes += drawn.stripe_count;
    return drawn;
}

/* A thick stroke is one contour, so the one outside it is taken as if the stroke were thin. */
static sf_drawn take_outer_contour(building *state, const group *own, int side) {
    const group *next = next_outwards(state, own, side);
    while (next && is_within_stroke(state, next, side))
        next = next_outwards(state, next, side);
    if (!next)
        return (sf_drawn){0};
    sf_drawn drawn = take_contour(state, next, side);
    drawn.slice = own->slices[side] + (side ? step_of(next) : -step_of(next));
    return drawn;
}

/* The likeliest link between a refused group's two slices, or NULL. */
static const sf_link *best_link(const building *state, const group *own) {
    const sf_links *found = state->parts->habits->found;
    const sf_link *best = NULL;
    for (int i = own->starts[0]; i < own->starts[2]; i++) {
        const sf_member *member = &state->parts->members[i];
        const int likeliest = found->likeliest[member->side][member->section];
        const sf_link *link = likeliest < 0 ? NULL : &found->links[likeliest];
        if (link && link->step == step_of(own) && (!best || link->logit > best->logit))
            best = link;
    }
    return best;
}

/* One of its sections on that side is the end of a solid body, and not of a mere stroke. */
static bool is_finished(const building *state, const group *own, int side) {
    const sf_habits *habits = state->parts->habits;
    for (int i = own->starts[side]; i < own->starts[side + 1]; i++) {
        const sf_trail *trail = &habits->trails[side][state->parts->members[i].section];
        if (trail->thickness > trail->stroke_thickness ||
            trail->thickness > sf_max(step_of(own), 2))
            return true;
    }
    return false;
}

static int take_gaps(building *state, sf_stack_gap *gaps) {
    int count = 0;
    state->stripes = 0;
    for (const group *own = state->groups; own < state->groups + state->count; own++) {
        if (step_of(own) == 1)
            continue;
        sf_stack_gap gap = {.verdict = SLICEFILL_GAP_FILL};
        for (int side = 0; side < 2; side++) {
            gap.ends[side] = take_contour(state, own, side);
            gap.outer[side] = take_outer_contour(state, own, side);
        }
        const sf_member *first = &state->parts->members[own->starts[0]];
        gap.is_change = !first->side && first->section >= 0 &&
                        state->parts->changes_above[state->cut->sections[first->section].level];
        if (own->is_refused) {
            const sf_link *link = best_link(state, own);
            gap.verdict = sf_judge_refusal(state->parts->habits, link);
            gap.logit = link ? link->logit : -INFINITY;
            gap.is_between_finished = is_finished(state, own, 0) && is_finished(state, own, 1);
        }
        if (gaps)
            gaps[count] = gap;
        count++;
    }
    return count;
}

static int list_slices(const sf_parts *parts, const bool *is_final, int slice_count, int *slices) {
    const sf_sections *cut = &parts->habits->found->cut;
    int count = 0, level = 0;
    const int end = is_final ? slice_count : cut->levels[cut->level_count - 1].slice + 1;
    for (int slice = is_final ? 0 : cut->levels[0].slice; slice < end; slice++) {
        const bool has_sections = level < cut->level_count && cut->levels[level].slice == slice;
        if ((is_final && is_final[slice]) || (has_sections && sf_level_is_drawn(parts, level)))
            slices[count++] = slice;
        level += has_sections;
    }
    return count;
}

bool sf_stack_build(sf_arena *arena, const sf_parts *parts, const bool *is_final, int slice_count,
                    sf_stack *stack) {
    const sf_sections *cut = &parts->habits->found->cut;
    building state = {.parts = parts, .cut = cut};
    find_groups(arena, &state);
    stack->is_transposed = sf_is_transposed(cut);
    stack->gaps = malloc(((size_t)take_gaps(&state, NULL) + 1) * sizeof *stack->gaps);
    stack->storage = state.storage = malloc((state.stripes + 1) * sizeof *stack->storage);
    stack->slices = malloc((size_t)(is_final ? slice_count : cut->level_count) * sizeof(int));
    if (!stack->gaps || !stack->storage || !stack->slices)
        return false;
    stack->gap_count = take_gaps(&state, stack->gaps);
    stack->count = list_slices(parts, is_final, slice_count, stack->slices);
    return true;
}

sf_finding sf_gap_finding(const sf_stack *stack, const sf_stack_gap *gap, sf_finding_kind kind,
                          float weight) {
    sf_finding finding = {
        kind, weight, stack->axis, gap->ends[0].slice + 1, gap->ends[1].slice - 1, .voxels = 0};
    const sf_box box = sf_gap_box(gap);
    finding.at[sf_u_axis(stack->axis)] = (box.u0 + box.u1 - 1) / 2;
    finding.at[sf_v_axis(stack->axis)] = (box.v0 + box.v1 - 1) / 2;
    finding.at[stack->axis] = (finding.first + finding.last) / 2;
    return finding;
}

sf_mask sf_stack_mask(sf_arena *arena, const sf_stack *stack, const sf_drawn *drawn) {
    const sf_mask mask = sf_mask_create(arena, drawn->box);
    sf_stripes_paint(drawn->stripes, drawn->stripe_count, stack->is_transposed, mask);
    return mask;
}

void sf_stack_free(sf_stack *stack) {
    free(stack->slices);
    free(stack->gaps);
    free(stack->storage);
    free(stack->tips);
    free(stack->anchors);
    free(stack->findings.items);
    *stack = (sf_stack){0};
}

void sf_relative_spacing(const double spacing[3], int axis, float pixel[2], float *slice_spacing) {
    double u = spacing[sf_u_axis(axis)], v = spacing[sf_v_axis(axis)], unit = fmin(u, v);
    pixel[0] = (float)(u / unit);
    pixel[1] = (float)(v / unit);
    *slice_spacing = (float)(spacing[axis] / unit);
}

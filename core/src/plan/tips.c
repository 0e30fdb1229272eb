#include "plan/tips.h"

#include "shapes/regions.h"

#include <stdlib.h>
#include <string.h>

enum {
    REACH = 2,      /* times a part's width or its pace, whichever is more */
    LEAST_AREA = 3, /* pixels: a smaller contour is the tip itself */
};

typedef struct {
    int part, section;
} member;

/* A part's sections on one slice. */
typedef struct {
    const member *first, *end;
    int slice;
    int64_t area;
} layer;

/* A part's layers by slice, and what its tips have in common. */
typedef struct {
    const layer *first, *last;
    sf_tip drawing;
} body;

typedef struct {
    const sf_parts *parts;
    const sf_links *found;
    const bool *is_final;
    sf_voxel_set erased; /* with the axes of a contour's box */
    int slice_count;
    sf_tip *tips; /* this, `gaps` and `stripes` are NULL while they are counted */
    sf_stack_gap *gaps;
    sf_stripe *stripes;
    size_t count, stripe_count;
} search;

static int by_part(const void *a, const void *b) {
    const member *x = a, *y = b;
    return x->part != y->part ? x->part - y->part : x->section - y->section;
}

/* By part and slice. One with no members ends the list. */
static const layer *find_layers(sf_arena *arena, const sf_parts *parts) {
    const sf_sections *cut = &parts->habits->found->cut;
    member *members = SF_NEW(arena, member, (size_t)cut->count);
    size_t count = 0;
    for (int i = 0; i < cut->count; i++)
        if (!sf_is_speck(parts, i))
            members[count++] = (member){sf_sets_root(parts->parts, i), i};
    qsort(members, count, sizeof *members, by_part);
    layer *layers = SF_ZEROED(arena, layer, count + 1), *own = layers;
    for (const member *next = members; next < members + count; next++) {
        const sf_section *section = &cut->sections[next->section];
        own += own->first && (own->first->part != next->part || own->slice != section->slice);
        *own = (layer){own->first ? own->first : next, next + 1, section->slice,
                       own->area + section->area};
    }
    return layers;
}

static bool is_one_stroke(const layer *a, const layer *b) {
    return abs(a->slice - b->slice) == 1 && a->area == b->area;
}

/* The outermost layer of the next contour along `way`, which is 1 or -1; or NULL. */
static const layer *next_contour(const body *part, const layer *own, int way) {
    for (; own != (way > 0 ? part->last : part->first); own += way)
        if (!is_one_stroke(own, own + way))
            return own + way;
    return NULL;
}

static body body_from(const layer *first) {
    body part = {first, first, {.contours = 1, .largest = (float)first->area}};
    while (part.last[1].first && part.last[1].first->part == first->first->part)
        part.last++;
    sf_tip *drawing = &part.drawing;
    for (const layer *own = first, *next; (next = next_contour(&part, own, 1)); own = next) {
        const float step = (float)(next->slice - own->slice);
        drawing->shortest = own == first ? step : sf_minf(drawing->shortest, step);
        drawing->longest = sf_maxf(drawing->longest, step);
        drawing->largest = sf_maxf(drawing->largest, (float)next->area);
        drawing->length += step;
        drawing->contours++;
    }
    return part;
}

/* With `side` of 0 or 1, only the sections that nothing continues in that direction. */
static sf_drawn take_contour(search *state, const layer *own, int side) {
    const sf_sections *cut = &state->found->cut;
    sf_drawn drawn = {own->slice,
                      .stripes = state->stripes ? state->stripes + state->stripe_count : NULL};
    for (const member *next = own->first; next < own->end; next++)
        if (side < 0 || state->parts->goes_to[side][next->section] < 0)
            sf_drawn_add(&drawn, cut, &cut->sections[next->section]);
    state->stripe_count += drawn.stripe_count;
    return drawn;
}

static bool is_in_the_way(const search *state, int level, const sf_drawn *end) {
    const sf_section_map *map = &state->found->map;
    const int count = sf_section_map_find(map, level, sf_sections_box(map->cut, end->box));
    for (int i = 0; i < count; i++)
        if (!sf_is_speck(state->parts, map->found[i]))
            return true;
    return false;
}

static bool was_erased(const search *state, int slice, sf_box box) {
    const sf_voxel_set erased = sf_set_slice(state->erased, slice);
    for (int v = box.v0; erased.count && v < box.v1; v++) {
        const int64_t row = slice * SF_NEXT_SLICE + v * SF_NEXT_ROW;
        if (sf_set_meeting(erased, row + box.u0, row + box.u1).count)
            return true;
    }
    return false;
}

/* The first slice that is not to be filled: out of reach, outside the volume, edited, or drawn. */
static int slice_beyond(const search *state, sf_tip *tip, const sf_drawn *end, int level) {
    const sf_links *found = state->found;
    const int way = tip->side ? -1 : 1;
    const float width = 2 * sqrtf(tip->largest * found->pixel[0] * found->pixel[1] / (float)M_PI);
    const float reach = REACH * sf_maxf(sf_maxf(width / found->slice_spacing, sf_tip_pace(tip)), 1);
    int slice = end->slice + way;
    for (level += way; slice >= 0 && slice < state->slice_count; slice += way) {
        if ((state->is_final && state->is_final[slice]) || was_erased(state, slice, end->box))
            break;
        if ((tip->is_open = (float)abs(slice - end->slice) > reach))
            break;
        if (level < 0 || level >= found->cut.level_count || found->cut.levels[level].slice != slice)
            continue;
        if (is_in_the_way(state, level, end))
            break;
        level += way;
    }
    return slice;
}

static void add_tip(search *state, const body *part, const layer *own, int side) {
    const int inwards = side ? 1 : -1;
    sf_stack_gap gap = {.verdict = SLICEFILL_GAP_FILL};
    gap.ends[side] = take_contour(state, own, side);
    if (gap.ends[side].area < LEAST_AREA)
        return;
    sf_tip tip = part->drawing;
    tip.side = side;
    tip.opposite = (float)(side ? part->last : part->first)->area;
    gap.ends[!side].slice = slice_beyond(state, &tip, &gap.ends[side],
                                         state->found->cut.sections[own->first->section].level);
    if (!sf_gap_hidden_slices(&gap))
        return;
    const layer *inner = own;
    for (int i = 0; inner && i < 3; i++, inner = next_contour(part, inner, inwards)) {
        tip.areas[i] = (float)inner->area;
        tip.depths[i] = (float)abs(inner->slice - own->slice);
        if (i == 1)
            gap.outer[side] = take_contour(state, inner, -1);
    }
    if (state->tips) {
        state->tips[state->count] = tip;
        gap.tip = &state->tips[state->count];
        state->gaps[state->count] = gap;
    }
    state->count++;
}

static void add_tips(search *state, const layer *layers) {
    state->count = state->stripe_count = 0;
    while (layers->first) {
        const body part = body_from(layers);
        for (; layers <= part.last; layers++)
            for (int side = 0; side < 2; side++)
                add_tip(state, &part, layers, side);
    }
}

/* Ties keep tips last, in the order in which they were found. */
static int by_slices(const void *a, const void *b) {
    const sf_stack_gap *x = a, *y = b;
    for (int side = 0; side < 2; side++)
        if (x->ends[side].slice != y->ends[side].slice)
            return x->ends[side].slice - y->ends[side].slice;
    if (x->tip && y->tip)
        return (x->tip > y->tip) - (x->tip < y->tip);
    return x->tip || y->tip ? !y->tip - !x->tip : (int)x->verdict - (int)y->verdict;
}

static void drop_blunt_ends(sf_findings *findings) {
    int kept = 0;
    for (int i = 0; i < findings->count; i++)
        if (findings->items[i].kind != SF_FOUND_BLUNT_END)
            findings->items[kept++] = findings->items[i];
    findings->count = kept;
}

bool sf_tips_add(sf_arena *arena, const sf_parts *parts, const sf_settled *settled, int slice_count,
                 sf_stack *stack) {
    search state = {parts, parts->habits->found, settled->is_final, .slice_count = slice_count};
    if (settled->erased.count)
        state.erased = sf_set_ordered_like(arena, settled->erased, sf_set_empty(stack->axis));
    const layer *layers = find_layers(arena, parts);
    add_tips(&state, layers);
    if (!state.count)
        return true;
    const size_t count = (size_t)stack->gap_count + state.count;
    sf_stack_gap *gaps = realloc(stack->gaps, count * sizeof *gaps);
    stack->gaps = gaps ? gaps : stack->gaps;
    stack->tips = malloc(state.count * sizeof(sf_tip) + state.stripe_count * sizeof(sf_stripe));
    if (!gaps || !stack->tips)
        return false;
    state.tips = stack->tips;
    state.gaps = gaps + stack->gap_count;
    state.stripes = (sf_stripe *)(stack->tips + state.count);
    add_tips(&state, layers);
    stack->gap_count = (int)count;
    qsort(gaps, count, sizeof *gaps, by_slices);
    drop_blunt_ends(&stack->findings);
    return true;
}

#include "report/result_checks.h"

#include "methods/morphology/holes.h"
#include "plan/tips.h"
#include "plan/tuning.h"
#include "shapes/regions.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    sf_arena *arena;
    const sf_stack *stack;
    sf_sections cut; /* of the result */
    sf_section_map map;
    int *level_of; /* by slice; -1 where it has nothing */
    sf_findings *findings;
} checking;

/* By a face, an edge or a corner. */
static bool touch(const sf_section *a, const sf_section *b) {
    static const int moves[] = {0, -1, 1};
    for (int i = 0; i < 9; i++)
        if (sf_section_overlap(a, b, moves[i % 3], moves[i / 3]))
            return true;
    return false;
}

/* The result's sections, as disjoint sets of those that are one piece. */
static int *find_pieces(const checking *state) {
    const sf_section *sections = state->cut.sections;
    int *pieces = sf_sets_create(state->arena, state->cut.count);
    for (int i = 0; i < state->cut.count; i++) {
        const int above = state->level_of[sections[i].slice + 1];
        const int count =
            above < 0 ? 0
                      : sf_section_map_find(&state->map, above, sf_box_grow(sections[i].box, 1, 1));
        for (int n = 0; n < count; n++)
            if (touch(&sections[i], &sections[state->map.found[n]]))
                sf_sets_join(pieces, i, state->map.found[n]);
    }
    return pieces;
}

/* -1 if another label was painted over it. */
static int section_at(const checking *state, const int at[3]) {
    const int u = at[state->cut.plane[0]], v = at[state->cut.plane[1]];
    sf_stripe stripe = {(uint16_t)v, (uint16_t)u, (uint16_t)(u + 1)};
    const sf_section pixel = {.box = {u, v, u + 1, v + 1}, .stripes = &stripe, .stripe_count = 1};
    const int level = state->level_of[at[state->cut.axis]];
    const int count = level < 0 ? 0 : sf_section_map_find(&state->map, level, pixel.box);
    for (int n = 0; n < count; n++)
        if (sf_section_overlap(&pixel, &state->cut.sections[state->map.found[n]], 0, 0))
            return state->map.found[n];
    return -1;
}

/* What one part of the drawing has in one piece of the result. */
typedef struct {
    int part, piece;
    int64_t area;
    const sf_anchor *first, *last;
} portion;

static int by_part(const void *a, const void *b) {
    const portion *x = a, *y = b;
    if (x->part != y->part)
        return x->part - y->part;
    return x->piece != y->piece ? x->piece - y->piece
                                : (x->first > y->first) - (x->first < y->first);
}

static int list_portions(const checking *state, portion *portions) {
    const sf_stack *stack = state->stack;
    int *pieces = find_pieces(state), count = 0, merged = 0;
    for (const sf_anchor *anchor = stack->anchors; anchor < stack->anchors + stack->anchor_count;
         anchor++) {
        const int section = section_at(state, anchor->at);
        if (section >= 0)
            portions[count++] = (portion){anchor->part, sf_sets_root(pieces, section), anchor->area,
                                          anchor, anchor};
    }
    qsort(portions, (size_t)count, sizeof *portions, by_part);
    for (int i = 0; i < count; i++) {
        portion *last = merged ? &portions[merged - 1] : NULL;
        if (last && last->part == portions[i].part && last->piece == portions[i].piece) {
            last->area += portions[i].area;
            last->last = portions[i].last;
        } else {
            portions[merged++] = portions[i];
        }
    }
    return merged;
}

/* On the slices between the two, or else on those that they share. */
static void add_between(const checking *state, sf_finding_kind kind, const portion *a,
                        const portion *b) {
    const int axis = state->cut.axis;
    const sf_anchor *start = (a->first->at[axis] > b->first->at[axis] ? a : b)->first;
    const int from = start->at[axis], to = sf_min(a->last->at[axis], b->last->at[axis]);
    const int inset = from > to + 1;
    sf_finding finding = {
        kind, 0.6f, axis, sf_min(from, to) + inset, sf_max(from, to) - inset, .voxels = 0};
    memcpy(finding.at, start->at, sizeof finding.at);
    finding.at[axis] = (finding.first + finding.last) / 2;
    sf_findings_add(state->findings, finding);
}

/* Each notable part should be one piece, and no other's. */
static void check_pieces(const checking *state) {
    portion *portions = SF_NEW(state->arena, portion, (size_t)state->stack->anchor_count);
    const int count = list_portions(state, portions);
    double total = 0;
    for (int i = 0; i < count; i++)
        total += (double)portions[i].area;
    int notable = 0;
    for (int i = 0; i < count; i++)
        if ((double)portions[i].area >= SF_NOTABLE_SHARE * total)
            portions[notable++] = portions[i];
    for (int i = 1; i < notable; i++)
        for (int j = i - 1; j >= 0; j--)
            if (portions[i].part == portions[j].part || portions[i].piece == portions[j].piece) {
                add_between(state,
                            portions[i].part == portions[j].part ? SF_FOUND_MORE_PIECES
                                                                 : SF_FOUND_FEWER_PIECES,
                            &portions[i], &portions[j]);
                break;
            }
}

/* What the result has on a slice, in and around a box of it. */
static sf_mask result_near(const checking *state, int slice, sf_box box) {
    const int level = state->level_of[slice];
    const int count =
        level < 0 ? 0 : sf_section_map_find(&state->map, level, sf_sections_box(&state->cut, box));
    for (int n = 0; n < count; n++)
        box = sf_box_union(
            box, sf_sections_box(&state->cut, state->cut.sections[state->map.found[n]].box));
    const sf_mask mask = sf_mask_create(state->arena, box);
    for (int n = 0; n < count; n++) {
        const sf_section *section = &state->cut.sections[state->map.found[n]];
        sf_stripes_paint(section->stripes, (size_t)section->stripe_count,
                         sf_is_transposed(&state->cut), mask);
    }
    return mask;
}

/* The area of the smaller of two contours' holes that lie over each other. */
static size_t enclosed_area(sf_arena *arena, const sf_mask contours[2]) {
    sf_mask solids[2], holes[2];
    if (!sf_holes_find(arena, contours, solids, holes))
        return 0;
    const size_t areas[2] = {sf_mask_area(holes[0]), sf_mask_area(holes[1])};
    return areas[0] < areas[1] ? areas[0] : areas[1];
}

/* A wall that is closed on both drawn slices should be closed between them. */
static void check_wall(const checking *state, const sf_stack_gap *gap) {
    const sf_mask ends[2] = {sf_stack_mask(state->arena, state->stack, &gap->ends[0]),
                             sf_stack_mask(state->arena, state->stack, &gap->ends[1])};
    const size_t drawn = enclosed_area(state->arena, ends);
    if (drawn < SF_SPECK_PIXELS || 8 * (int64_t)drawn < gap->ends[0].area + gap->ends[1].area)
        return;
    sf_finding finding = sf_gap_finding(state->stack, gap, SF_FOUND_OPEN_WALL, 0.5f);
    finding.first = -1;
    for (int slice = gap->ends[0].slice + 1; slice < gap->ends[1].slice; slice++) {
        const sf_arena_mark mark = state->arena->top;
        const sf_mask filled = result_near(state, slice, sf_gap_box(gap));
        if (4 * enclosed_area(state->arena, (sf_mask[]){filled, filled}) < drawn) {
            finding.first = finding.first < 0 ? slice : finding.first;
            finding.last = finding.at[finding.axis] = slice;
        }
        state->arena->top = mark;
    }
    if (finding.first >= 0)
        sf_findings_add(state->findings, finding);
}

/* The network expects much of the label's fill to be wrong here. */
static void check_doubt(const checking *state, const sf_gap_place *place, double all_sizes) {
    sf_doubt sum = {0};
    for (int i = 0; i < sf_gap_hidden_slices(place->gap); i++) {
        sum.wrong += place->doubts[i].wrong;
        sum.sizes += place->doubts[i].sizes;
    }
    if (sum.wrong > SF_GREAT_DOUBT * sum.sizes && sum.sizes > 2 * SF_NOTABLE_SHARE * all_sizes)
        sf_findings_add(state->findings, sf_gap_finding(state->stack, place->gap, SF_FOUND_DOUBT,
                                                        (float)(sum.wrong / sum.sizes)));
}

static bool ends_large(const sf_stack_gap *gap) {
    const double area = (double)gap->ends[gap->tip->side].area;
    return area >= SF_LARGE_END_PIXELS && area >= SF_LARGE_END_SHARE * gap->tip->largest;
}

void sf_check_tip(const sf_gap_place *place, int to, int64_t gained, sf_findings *findings) {
    const sf_tip *tip = place->gap->tip;
    const int hidden = sf_gap_hidden_slices(place->gap), from = place->gap->ends[tip->side].slice;
    sf_doubt sum = {0};
    for (int i = 0; i < hidden; i++) {
        sum.wrong += place->doubts[i].wrong;
        sum.sizes += place->doubts[i].sizes;
    }
    const bool goes_on = tip->is_open && abs(to - from) == hidden;
    const double part = (double)tip->largest * (tip->length + 1) / 2;
    const bool is_notable = to != from && (double)gained >= SF_NOTABLE_SHARE * part;
    sf_finding finding;
    if (to == from && ends_large(place->gap))
        finding = sf_gap_finding(place->stack, place->gap, SF_FOUND_NOT_EXTENDED, 0.3f);
    else if (is_notable && goes_on)
        finding = sf_gap_finding(place->stack, place->gap, SF_FOUND_OUT_OF_REACH, 0.5f);
    else if (is_notable && sum.wrong > SF_GREAT_DOUBT * sum.sizes)
        finding = sf_gap_finding(place->stack, place->gap, SF_FOUND_DOUBT,
                                 (float)(sum.wrong / sum.sizes));
    else
        return;
    const bool spans_tip = finding.kind == SF_FOUND_DOUBT;
    finding.first = spans_tip && !tip->side ? from + 1 : to;
    finding.last = spans_tip && tip->side ? from - 1 : to;
    finding.at[finding.axis] = (finding.first + finding.last) / 2;
    sf_findings_add(findings, finding);
}

void sf_check_result(sf_arena *arena, const slicefill_plan *plan, const sf_label_plan *label,
                     const sf_label_runs *filled, sf_findings *findings) {
    const sf_stack *stack = &label->stacks[0];
    if (!stack->anchors || !filled->count)
        return;
    const sf_extent extent = sf_extent_of(filled);
    const size_t slices = (size_t)plan->size[stack->axis] + 1;
    checking state = {arena, stack, sf_sections_cut(arena, filled, &extent, stack->axis, NULL),
                      .level_of = memset(SF_NEW(arena, int, slices), -1, slices * sizeof(int)),
                      .findings = findings};
    state.map = sf_section_map_create(arena, &state.cut);
    for (int level = 0; level < state.cut.level_count; level++)
        state.level_of[state.cut.levels[level].slice] = level;
    /* As planned: a gap that is declined, or refused for its tilt, parts what it would join. */
    bool is_whole = !label->tilt;
    const double all_sizes = 2 * (double)(extent.voxels - label->extent.voxels);
    for (size_t i = label->first_gap; i < label->first_gap + label->gap_count; i++) {
        const sf_gap_place *place = &plan->places[i];
        if (place->gap->tip)
            continue;
        const sf_arena_mark mark = arena->top;
        is_whole &= plan->gaps[i].verdict == place->gap->verdict && place->gap->ends[0].area &&
                    place->gap->ends[1].area;
        if (plan->gaps[i].verdict == SLICEFILL_GAP_FILL)
            check_wall(&state, place->gap);
        if (plan->gaps[i].verdict == SLICEFILL_GAP_FILL && place->doubts)
            check_doubt(&state, place, all_sizes);
        arena->top = mark;
    }
    if (is_whole)
        check_pieces(&state);
}

#include "plan/sections.h"

#include "base/volume.h"
#include "shapes/regions.h"

#include <limits.h>
#include <string.h>

/* The slices are laid one below another, with an empty row between them, so that one search finds
 * the regions of all. */
enum { ROWS_PER_SLICE = SLICEFILL_MAX_SIZE + 1 };

typedef struct {
    const sf_label_runs *label;
    const sf_sections *cut;
    const bool *only;
    int first_slice;
    size_t *ends;   /* by slice: where its next span goes */
    sf_span *last;  /* by slice: the span that is being added to */
    sf_span *spans; /* NULL while they are counted */
} sorting;

/* Runs that follow the axis leave one pixel on each slice, and those are joined up here. */
static void sort_spans(const sorting *into) {
    const sf_label_runs *label = into->label;
    const int axis = into->cut->axis, u = into->cut->plane[0], v = into->cut->plane[1];
    for (const sf_run *run = label->runs; run < label->runs + label->count; run++) {
        const int u0 = run->at[u], u1 = sf_run_end(label, run, u);
        for (int slice = run->at[axis]; slice < sf_run_end(label, run, axis); slice++) {
            if (into->only && !into->only[slice])
                continue;
            const int i = slice - into->first_slice, row = i * ROWS_PER_SLICE + run->at[v];
            sf_span *last = &into->last[i];
            if (!last->u1 || last->v != row || last->u1 != u0) {
                *last = (sf_span){.v = row, .u0 = u0};
                into->ends[i]++;
            }
            last->u1 = u1;
            if (into->spans)
                into->spans[into->ends[i] - 1] = *last;
        }
    }
}

static sf_regions find_spans(sf_arena *arena, sorting into, size_t slices) {
    into.ends = SF_ZEROED(arena, size_t, slices);
    into.last = SF_ZEROED(arena, sf_span, slices);
    sort_spans(&into);
    size_t count = 0;
    for (size_t i = 0; i < slices; i++) {
        const size_t own = into.ends[i];
        into.ends[i] = count;
        count += own;
    }
    /* More spans than an int can count are refused as a lack of memory. */
    into.spans = SF_NEW(arena, sf_span, count < INT_MAX ? count : SIZE_MAX);
    memset(into.last, 0, slices * sizeof *into.last);
    sort_spans(&into);
    return (sf_regions){.spans = into.spans, .span_count = (int)count};
}

static void number_by_slice(sf_regions *found) {
    sf_span *spans = found->spans;
    for (int i = 0; i < found->span_count; i++) {
        found->count += !i || spans[i].v / ROWS_PER_SLICE != spans[i - 1].v / ROWS_PER_SLICE;
        spans[i].region = found->count - 1;
    }
}

static void gather_sections(sf_arena *arena, const sf_regions *found, int first_slice,
                            sf_sections *cut) {
    cut->count = found->count;
    cut->sections = SF_ZEROED(arena, sf_section, (size_t)found->count);
    for (int i = 0; i < found->span_count; i++)
        cut->sections[found->spans[i].region].stripe_count++;
    sf_stripe *next = SF_NEW(arena, sf_stripe, (size_t)found->span_count);
    for (sf_section *section = cut->sections; section < cut->sections + cut->count; section++) {
        section->stripes = next;
        next += section->stripe_count;
        section->stripe_count = 0;
    }
    for (const sf_span *span = found->spans; span < found->spans + found->span_count; span++) {
        sf_section *section = &cut->sections[span->region];
        const int v = span->v % ROWS_PER_SLICE;
        const int64_t length = span->u1 - span->u0;
        section->slice = first_slice + span->v / ROWS_PER_SLICE;
        section->stripes[section->stripe_count++] =
            (sf_stripe){(uint16_t)v, (uint16_t)span->u0, (uint16_t)span->u1};
        section->box = sf_box_union(section->box, (sf_box){span->u0, v, span->u1, v + 1});
        section->area += length;
        section->sum[0] += length * (span->u0 + span->u1 - 1) / 2;
        section->sum[1] += length * v;
    }
}

static void list_levels(sf_arena *arena, size_t slices, sf_sections *cut) {
    cut->levels = SF_NEW(arena, sf_level, slices);
    for (int i = 0; i < cut->count; i++) {
        sf_section *section = &cut->sections[i];
        if (!i || section->slice != section[-1].slice)
            cut->levels[cut->level_count++] = (sf_level){.slice = section->slice, .first = i};
        section->level = cut->level_count - 1;
        cut->levels[section->level].end = i + 1;
        cut->levels[section->level].area += section->area;
    }
}

sf_sections sf_sections_cut(sf_arena *arena, const sf_label_runs *label, const sf_extent *extent,
                            int axis, const bool *only) {
    const int u = sf_u_axis(axis), v = sf_v_axis(axis);
    sf_sections cut = {axis, .plane = {label->along == v ? v : u, label->along == v ? u : v},
                       .is_by_slice = only};
    const size_t slices = (size_t)(extent->high[axis] - extent->low[axis]);
    sf_regions found = find_spans(
        arena, (sorting){label, &cut, .only = only, .first_slice = extent->low[axis]}, slices);
    if (only)
        number_by_slice(&found);
    else
        found.count = sf_spans_number(arena, found.spans, found.span_count);
    gather_sections(arena, &found, extent->low[axis], &cut);
    list_levels(arena, slices, &cut);
    return cut;
}

static const sf_stripe *first_from_row(const sf_section *section, int v) {
    int low = 0, high = v > section->box.v0 ? section->stripe_count : 0;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (section->stripes[middle].v < v)
            low = middle + 1;
        else
            high = middle;
    }
    return section->stripes + low;
}

int64_t sf_section_overlap(const sf_section *a, const sf_section *b, int du, int dv) {
    const sf_box both = sf_box_intersection(sf_box_move(a->box, du, dv), b->box);
    if (sf_box_is_empty(both))
        return 0;
    const sf_stripe *x = first_from_row(a, both.v0 - dv), *x_end = a->stripes + a->stripe_count;
    const sf_stripe *y = first_from_row(b, both.v0), *y_end = b->stripes + b->stripe_count;
    int64_t shared = 0;
    while (x < x_end && y < y_end) {
        const int row = x->v + dv, end = x->u1 + du;
        if (row == y->v)
            shared += sf_max(sf_min(end, y->u1) - sf_max(x->u0 + du, y->u0), 0);
        const bool x_first = row < y->v || (row == y->v && end <= y->u1);
        const bool y_first = y->v < row || (row == y->v && y->u1 <= end);
        x += x_first;
        y += y_first;
    }
    return shared;
}

void sf_section_voxel(const sf_sections *cut, const sf_section *section, int at[3]) {
    const double u = (double)section->sum[0] / (double)section->area;
    const double v = (double)section->sum[1] / (double)section->area;
    double nearest = INFINITY;
    int first = 0;
    at[cut->axis] = section->slice;
    for (int i = 0; i < section->stripe_count; i++) {
        const sf_stripe stripe = section->stripes[i];
        const int own = sf_clamp((int)ceil(u - 0.5), stripe.u0, stripe.u1 - 1);
        const double distance = (own - u) * (own - u) + (stripe.v - v) * (stripe.v - v);
        /* Ties go by the slice's own order, so that the way that stripes run makes no difference.
         */
        const int place = sf_is_transposed(cut) ? own << 16 | stripe.v : stripe.v << 16 | own;
        if (distance < nearest || (distance == nearest && place < first)) {
            nearest = distance;
            first = place;
            at[cut->plane[0]] = own;
            at[cut->plane[1]] = stripe.v;
        }
    }
}

void sf_stripes_paint(const sf_stripe *stripes, size_t count, bool is_transposed, sf_mask mask) {
    for (size_t i = 0; i < count; i++) {
        const sf_stripe stripe = stripes[i];
        if (is_transposed)
            for (int v = stripe.u0; v < stripe.u1; v++)
                mask.pixels[sf_box_index(mask.box, stripe.v, v)] = 1;
        else
            memset(mask.pixels + sf_box_index(mask.box, stripe.u0, stripe.v), 1,
                   (size_t)(stripe.u1 - stripe.u0));
    }
}

sf_mask sf_section_mask(sf_arena *arena, const sf_sections *cut, const sf_section *section) {
    const sf_mask mask = sf_mask_create(arena, sf_sections_box(cut, section->box));
    sf_stripes_paint(section->stripes, (size_t)section->stripe_count, sf_is_transposed(cut), mask);
    return mask;
}

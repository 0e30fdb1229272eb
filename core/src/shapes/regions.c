#include "shapes/regions.h"

#include <string.h>

int *sf_sets_create(sf_arena *arena, int count) {
    int *parents = SF_NEW(arena, int, (size_t)count);
    for (int i = 0; i < count; i++)
        parents[i] = i;
    return parents;
}

int sf_sets_root(int *parents, int member) {
    while (parents[member] != member) {
        parents[member] = parents[parents[member]];
        member = parents[member];
    }
    return member;
}

void sf_sets_join(int *parents, int a, int b) {
    a = sf_sets_root(parents, a);
    b = sf_sets_root(parents, b);
    parents[sf_max(a, b)] = sf_min(a, b);
}

/* Counts the spans, and stores them if `spans` is given. */
static int find_spans(sf_mask mask, sf_span *spans) {
    int count = 0;
    for (int v = mask.box.v0; v < mask.box.v1; v++) {
        const uint8_t *row = mask.pixels + sf_box_index(mask.box, mask.box.u0, v);
        const uint8_t *row_end = row + sf_box_width(mask.box), *end = row, *start;
        while ((start = memchr(end, 1, (size_t)(row_end - end)))) {
            end = memchr(start, 0, (size_t)(row_end - start));
            end = end ? end : row_end;
            if (spans)
                spans[count] = (sf_span){.v = v,
                                         .u0 = mask.box.u0 + (int)(start - row),
                                         .u1 = mask.box.u0 + (int)(end - row)};
            count++;
        }
    }
    return count;
}

static int *join_touching_spans(sf_arena *arena, const sf_span *spans, int count) {
    int *parents = sf_sets_create(arena, count);
    for (int i = 0, above = 0; i < count; i++) {
        const sf_span *span = &spans[i];
        while (spans[above].v < span->v - 1 ||
               (spans[above].v == span->v - 1 && spans[above].u1 < span->u0))
            above++;
        for (int j = above; spans[j].v == span->v - 1 && spans[j].u0 <= span->u1; j++)
            sf_sets_join(parents, i, j);
    }
    return parents;
}

int sf_spans_number(sf_arena *arena, sf_span *spans, int count) {
    int *parents = join_touching_spans(arena, spans, count), regions = 0;
    for (int i = 0; i < count; i++) {
        int root = sf_sets_root(parents, i);
        spans[i].region = root == i ? regions++ : spans[root].region;
    }
    return regions;
}

sf_regions sf_regions_find(sf_arena *arena, sf_mask mask) {
    sf_regions found = {.span_count = find_spans(mask, NULL)};
    sf_span *spans = found.spans = SF_NEW(arena, sf_span, (size_t)found.span_count);
    find_spans(mask, spans);
    found.count = sf_spans_number(arena, spans, found.span_count);
    found.regions = SF_ZEROED(arena, sf_region, (size_t)found.count);
    for (int i = found.span_count - 1; i >= 0; i--) {
        sf_span *span = &spans[i];
        sf_region *region = &found.regions[span->region];
        int64_t length = span->u1 - span->u0;
        span->next = region->area ? region->first_span : -1;
        region->first_span = i;
        region->box = sf_box_union(region->box, (sf_box){span->u0, span->v, span->u1, span->v + 1});
        region->area += length;
        region->sum[0] += length * (span->u0 + span->u1 - 1) / 2;
        region->sum[1] += length * span->v;
    }
    return found;
}

void sf_region_paint(const sf_regions *regions, int index, sf_mask mask) {
    for (int i = regions->regions[index].first_span; i >= 0; i = regions->spans[i].next) {
        const sf_span *span = &regions->spans[i];
        memset(mask.pixels + sf_box_index(mask.box, span->u0, span->v), 1,
               (size_t)(span->u1 - span->u0));
    }
}

sf_contact *sf_regions_contacts(sf_arena *arena, const sf_regions *a, const sf_regions *b,
                                int *count) {
    sf_contact *contacts = SF_NEW(arena, sf_contact, (size_t)(a->span_count + b->span_count));
    *count = 0;
    for (int i = 0, j = 0; i < a->span_count && j < b->span_count;) {
        const sf_span *x = &a->spans[i], *y = &b->spans[j];
        int shared = sf_min(x->u1, y->u1) - sf_max(x->u0, y->u0);
        if (x->v == y->v && shared > 0)
            contacts[(*count)++] = (sf_contact){x->region, y->region, shared};
        if (x->v < y->v || (x->v == y->v && x->u1 < y->u1))
            i++;
        else
            j++;
    }
    return contacts;
}

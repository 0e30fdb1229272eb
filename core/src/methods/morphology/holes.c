#include "methods/morphology/holes.h"

#include "shapes/regions.h"

/* Numbers each span by the first span of its 4-connected region. A diagonal step of an outline
 * closes a hole, so background that only meets at a corner is not joined. */
static void split_at_corners(sf_arena *arena, sf_regions *background) {
    sf_regions next_row = *background;
    next_row.spans = SF_NEW(arena, sf_span, (size_t)background->span_count);
    for (int i = 0; i < background->span_count; i++) {
        background->spans[i].region = i;
        next_row.spans[i] = background->spans[i];
        next_row.spans[i].v++;
    }
    int count, *parents = sf_sets_create(arena, background->span_count);
    const sf_contact *contacts = sf_regions_contacts(arena, background, &next_row, &count);
    for (int i = 0; i < count; i++)
        sf_sets_join(parents, contacts[i].a, contacts[i].b);
    for (int i = 0; i < background->span_count; i++)
        background->spans[i].region = sf_sets_root(parents, i);
}

/* The spans of a mask's holes, each with a number for its hole that is below `count`. */
static sf_regions enclosed_spans(sf_arena *arena, sf_mask mask) {
    const sf_mask inverse = sf_mask_crop(arena, mask, sf_box_grow(mask.box, 1, 1));
    for (size_t at = 0, area = sf_box_area(inverse.box); at < area; at++)
        inverse.pixels[at] ^= 1;
    sf_regions background = sf_regions_find(arena, inverse);
    split_at_corners(arena, &background);
    sf_regions holes = {.spans = background.spans, .count = background.span_count};
    for (int i = 0; i < background.span_count; i++)
        if (background.spans[i].region != 0) /* span 0 is on the added border */
            holes.spans[holes.span_count++] = background.spans[i];
    return holes;
}

bool sf_holes_find(sf_arena *arena, const sf_mask drawn[2], sf_mask solids[2], sf_mask holes[2]) {
    sf_regions enclosed[2];
    bool *matched[2];
    for (int i = 0; i < 2; i++) {
        enclosed[i] = enclosed_spans(arena, drawn[i]);
        if (enclosed[i].span_count == 0)
            return false;
        matched[i] = SF_ZEROED(arena, bool, (size_t)enclosed[i].count);
    }
    int count;
    const sf_contact *contacts = sf_regions_contacts(arena, &enclosed[0], &enclosed[1], &count);
    if (count == 0)
        return false;
    for (int i = 0; i < count; i++)
        matched[0][contacts[i].a] = matched[1][contacts[i].b] = true;
    for (int i = 0; i < 2; i++) {
        solids[i] = sf_mask_crop(arena, drawn[i], drawn[i].box);
        holes[i] = sf_mask_create(arena, drawn[i].box);
        for (int j = 0; j < enclosed[i].span_count; j++) {
            const sf_span span = enclosed[i].spans[j];
            const size_t row = sf_box_index(drawn[i].box, span.u0, span.v);
            for (int u = 0; u < span.u1 - span.u0 && matched[i][span.region]; u++)
                solids[i].pixels[row + u] = holes[i].pixels[row + u] = 1;
        }
    }
    return true;
}

void sf_holes_cut(sf_arena *arena, sf_field solid, sf_field holes) {
    const sf_field uncut = sf_field_constant(arena, sf_box_grow(holes.box, 1, 1), INFINITY);
    sf_field_lower(uncut, solid);
    const int width = sf_box_width(uncut.box);
    const sf_box both = sf_box_intersection(solid.box, holes.box);
    for (int v = both.v0; v < both.v1; v++) {
        for (int u = both.u0; u < both.u1; u++) {
            const float *at = uncut.values + sf_box_index(uncut.box, u, v);
            if (at[-1] < 0 && at[1] < 0 && at[-width] < 0 && at[width] < 0)
                solid.values[sf_box_index(solid.box, u, v)] =
                    sf_maxf(*at, -holes.values[sf_box_index(holes.box, u, v)]);
        }
    }
}

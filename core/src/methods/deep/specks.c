#include "methods/deep/specks.h"

#include "shapes/regions.h"

enum { MOST_PIXELS = 16, LEAST_RATIO = 25 }; /* of the largest region inside to a speck */
static const float FAINT = 1.5f;             /* logits */

static bool is_faint(const sf_regions *regions, int index, sf_field scores) {
    for (int i = regions->regions[index].first_span; i >= 0; i = regions->spans[i].next) {
        const sf_span *span = &regions->spans[i];
        for (int u = span->u0; u < span->u1; u++)
            if (fabsf(scores.values[sf_box_index(scores.box, u, span->v)]) > FAINT)
                return false;
    }
    return true;
}

static void turn_over(const sf_regions *regions, int64_t most_area, sf_field scores) {
    for (int index = 0; index < regions->count; index++) {
        const sf_region *region = &regions->regions[index];
        if (region->area > most_area || !is_faint(regions, index, scores))
            continue;
        for (int i = region->first_span; i >= 0; i = regions->spans[i].next) {
            const sf_span *span = &regions->spans[i];
            for (int u = span->u0; u < span->u1; u++)
                scores.values[sf_box_index(scores.box, u, span->v)] *= -1;
        }
    }
}

static sf_regions regions_on_side(sf_arena *arena, sf_field scores, bool inside) {
    const sf_mask mask = sf_mask_create(arena, scores.box);
    for (size_t i = 0, count = sf_box_area(scores.box); i < count; i++)
        mask.pixels[i] = (scores.values[i] < 0) == inside;
    return sf_regions_find(arena, mask);
}

void sf_specks_remove(sf_arena *arena, sf_field scores) {
    const sf_arena_mark mark = arena->top;
    const sf_regions bodies = regions_on_side(arena, scores, true);
    int64_t most_area = 0;
    for (int i = 0; i < bodies.count; i++)
        if (bodies.regions[i].area / LEAST_RATIO > most_area)
            most_area = bodies.regions[i].area / LEAST_RATIO;
    most_area = most_area < MOST_PIXELS ? most_area : MOST_PIXELS;
    turn_over(&bodies, most_area, scores);
    const sf_regions holes = regions_on_side(arena, scores, false);
    turn_over(&holes, most_area, scores);
    arena->top = mark;
}

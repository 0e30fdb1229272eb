#include "ducts/zoom.h"

sf_footprint sf_footprint_of(int pixel, double zoom) {
    const double middle = (pixel + 0.5) * zoom, half = fmax(zoom, 1) / 2;
    const float low = (float)(middle - half), high = (float)(middle + half);
    return (sf_footprint){(int)floorf(low), (int)ceilf(high), low, high};
}

sf_box sf_zoom_source(sf_box box, const double zoom[2]) {
    return (sf_box){sf_footprint_of(box.u0, zoom[0]).first, sf_footprint_of(box.v0, zoom[1]).first,
                    sf_footprint_of(box.u1 - 1, zoom[0]).end,
                    sf_footprint_of(box.v1 - 1, zoom[1]).end};
}

static SF_VECTORISED(void, add_row,
                     (const float *restrict from, float share, int count, float *restrict to),
                     (from, share, count, to)) {
    for (int i = 0; i < count; i++)
        to[i] += share * from[i];
}

sf_field sf_zoomed(sf_arena *arena, sf_field old, const double zoom[2], sf_box box) {
    const sf_field result = sf_field_constant(arena, box, 0);
    const sf_arena_mark mark = arena->top;
    const int width = sf_box_width(box), old_width = sf_box_width(old.box);
    sf_footprint *across = SF_NEW(arena, sf_footprint, (size_t)width);
    for (int u = 0; u < width; u++)
        across[u] = sf_footprint_of(box.u0 + u, zoom[0]);
    float *row = SF_NEW(arena, float, (size_t)old_width), *to = result.values;
    for (int v = box.v0; v < box.v1; v++) {
        const sf_footprint down = sf_footprint_of(v, zoom[1]);
        for (int u = 0; u < old_width; u++)
            row[u] = 0;
        for (int i = down.first; i < down.end; i++)
            add_row(old.values +
                        sf_box_index(old.box, old.box.u0, sf_clamp(i, old.box.v0, old.box.v1 - 1)),
                    sf_footprint_share(down, i), old_width, row);
        for (int u = 0; u < width; u++, to++)
            for (int i = across[u].first; i < across[u].end; i++)
                *to += sf_footprint_share(across[u], i) *
                       row[sf_clamp(i - old.box.u0, 0, old_width - 1)];
    }
    arena->top = mark;
    return result;
}

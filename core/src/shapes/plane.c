#include "shapes/plane.h"

#include <string.h>

sf_mask sf_mask_create(sf_arena *arena, sf_box box) {
    return (sf_mask){box, SF_ZEROED(arena, uint8_t, sf_box_area(box))};
}

sf_mask sf_mask_crop(sf_arena *arena, sf_mask mask, sf_box box) {
    sf_mask crop = sf_mask_create(arena, box);
    sf_box both = sf_box_intersection(mask.box, box);
    for (int v = both.v0; v < both.v1; v++)
        memcpy(crop.pixels + sf_box_index(box, both.u0, v),
               mask.pixels + sf_box_index(mask.box, both.u0, v), (size_t)sf_box_width(both));
    return crop;
}

SF_VECTORISED(size_t, sf_mask_overlap, (sf_mask a, sf_mask b), (a, b)) {
    sf_box both = sf_box_intersection(a.box, b.box);
    unsigned count = 0;
    for (int v = both.v0; v < both.v1; v++) {
        const uint8_t *row_a = a.pixels + sf_box_index(a.box, both.u0, v);
        const uint8_t *row_b = b.pixels + sf_box_index(b.box, both.u0, v);
        for (int u = 0; u < sf_box_width(both); u++)
            count += row_a[u] & row_b[u];
    }
    return count;
}

size_t sf_mask_area(sf_mask mask) {
    return sf_mask_overlap(mask, mask);
}

sf_field sf_field_create(sf_arena *arena, sf_box box) {
    return (sf_field){box, SF_NEW(arena, float, sf_box_area(box))};
}

SF_VECTORISED(sf_field, sf_field_constant, (sf_arena * arena, sf_box box, float value),
              (arena, box, value)) {
    sf_field field = sf_field_create(arena, box);
    for (size_t i = 0; i < sf_box_area(box); i++)
        field.values[i] = value;
    return field;
}

SF_VECTORISED(void, sf_field_lower, (sf_field field, sf_field other), (field, other)) {
    sf_box both = sf_box_intersection(field.box, other.box);
    for (int v = both.v0; v < both.v1; v++) {
        float *row = field.values + sf_box_index(field.box, both.u0, v);
        const float *other_row = other.values + sf_box_index(other.box, both.u0, v);
        for (int u = 0; u < sf_box_width(both); u++)
            row[u] = sf_minf(row[u], other_row[u]);
    }
}

SF_VECTORISED(float, sf_field_depth, (sf_field field), (field)) {
    enum { LANES = 16 };
    const size_t count = sf_box_area(field.box), whole = count - count % LANES;
    float lanes[LANES] = {0}, lowest = 0;
    for (size_t i = 0; i < whole; i += LANES)
        SF_EACH_LANE (lane, LANES)
            lanes[lane] = sf_minf(lanes[lane], field.values[i + lane]);
    for (size_t i = whole; i < count; i++)
        lowest = sf_minf(lowest, field.values[i]);
    for (int lane = 0; lane < LANES; lane++)
        lowest = sf_minf(lowest, lanes[lane]);
    return -lowest;
}

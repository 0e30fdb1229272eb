/* Rectangular pieces of one slice. Coordinates (u, v) are always those of the whole slice. */
#ifndef SF_PLANE_H
#define SF_PLANE_H

#include "base/arena.h"
#include "base/numeric.h"

#include <stdbool.h>

/* u0 <= u < u1, v0 <= v < v1. It may reach past the slice. All zeros is the empty box. */
typedef struct {
    int u0, v0, u1, v1;
} sf_box;

/* Pixels of 0 or 1, with u running fastest; 0 outside the box. */
typedef struct {
    sf_box box;
    uint8_t *pixels;
} sf_mask;

typedef struct {
    sf_box box;
    float *values;
} sf_field;

static inline int sf_box_width(sf_box box) {
    return box.u1 - box.u0;
}
static inline int sf_box_height(sf_box box) {
    return box.v1 - box.v0;
}
static inline size_t sf_box_area(sf_box box) {
    return (size_t)sf_box_width(box) * (size_t)sf_box_height(box);
}
static inline bool sf_box_is_empty(sf_box box) {
    return box.u1 <= box.u0 || box.v1 <= box.v0;
}
static inline bool sf_box_holds(sf_box box, int u, int v) {
    return u >= box.u0 && u < box.u1 && v >= box.v0 && v < box.v1;
}
/* Where pixel (u, v) is in an array that covers the box. */
static inline size_t sf_box_index(sf_box box, int u, int v) {
    return (size_t)(v - box.v0) * (size_t)sf_box_width(box) + (size_t)(u - box.u0);
}
static inline sf_box sf_box_grow(sf_box box, int du, int dv) {
    return (sf_box){box.u0 - du, box.v0 - dv, box.u1 + du, box.v1 + dv};
}
static inline sf_box sf_box_move(sf_box box, int du, int dv) {
    return (sf_box){box.u0 + du, box.v0 + dv, box.u1 + du, box.v1 + dv};
}
static inline sf_box sf_box_union(sf_box a, sf_box b) {
    if (sf_box_is_empty(a) || sf_box_is_empty(b))
        return sf_box_is_empty(a) ? b : a;
    return (sf_box){sf_min(a.u0, b.u0), sf_min(a.v0, b.v0), sf_max(a.u1, b.u1), sf_max(a.v1, b.v1)};
}
static inline sf_box sf_box_intersection(sf_box a, sf_box b) {
    sf_box both = {sf_max(a.u0, b.u0), sf_max(a.v0, b.v0), sf_min(a.u1, b.u1), sf_min(a.v1, b.v1)};
    return sf_box_is_empty(both) ? (sf_box){0} : both;
}

static inline bool sf_mask_at(sf_mask mask, int u, int v) {
    return sf_box_holds(mask.box, u, v) && mask.pixels[sf_box_index(mask.box, u, v)];
}

/* All zeros. */
sf_mask sf_mask_create(sf_arena *arena, sf_box box);
/* A copy on another box. */
sf_mask sf_mask_crop(sf_arena *arena, sf_mask mask, sf_box box);
size_t sf_mask_area(sf_mask mask);
size_t sf_mask_overlap(sf_mask a, sf_mask b);

/* Values not yet set. */
sf_field sf_field_create(sf_arena *arena, sf_box box);
sf_field sf_field_constant(sf_arena *arena, sf_box box, float value);
/* How far its lowest value is below 0, or 0. */
float sf_field_depth(sf_field field);
/* Lowers `field` to `other` wherever that is lower: for signed distances, the union. */
void sf_field_lower(sf_field field, sf_field other);

#endif

#include "metrics/agreement.h"

#include "shapes/distance.h"

#include <stdlib.h>

/* A contour pixel on a hidden slice, with its millimetres to the other side's contours. */
typedef struct {
    int u, v, slice;
    float in_plane, in_space;
} point;

typedef struct {
    sf_mask *contours;
    point *points;
    size_t point_count;
} side;

/* The pixels that have background among their four neighbours. */
static sf_mask contour_of(sf_arena *arena, sf_mask mask) {
    const sf_mask contour = sf_mask_create(arena, mask.box);
    if (sf_box_is_empty(mask.box))
        return contour;
    const sf_arena_mark mark = arena->top;
    const sf_mask padded = sf_mask_crop(arena, mask, sf_box_grow(mask.box, 1, 1));
    const int width = sf_box_width(mask.box), row = width + 2;
    for (int v = mask.box.v0; v < mask.box.v1; v++) {
        const uint8_t *restrict in = padded.pixels + sf_box_index(padded.box, mask.box.u0, v);
        uint8_t *restrict out = contour.pixels + sf_box_index(mask.box, mask.box.u0, v);
        for (int u = 0; u < width; u++)
            out[u] = in[u] & ~(in[u - 1] & in[u + 1] & in[u - row] & in[u + row]);
    }
    arena->top = mark;
    return contour;
}

static side side_of(sf_arena *arena, const sf_mask *masks, int count) {
    side found = {SF_NEW(arena, sf_mask, count), NULL, 0};
    for (int slice = 0; slice < count; slice++) {
        found.contours[slice] = contour_of(arena, masks[slice]);
        if (slice > 0 && slice < count - 1)
            found.point_count += sf_mask_area(found.contours[slice]);
    }
    point *next = found.points = SF_NEW(arena, point, found.point_count);
    for (int slice = 1; slice < count - 1; slice++) {
        const sf_mask contour = found.contours[slice];
        const uint8_t *pixel = contour.pixels;
        for (int v = contour.box.v0; v < contour.box.v1; v++)
            for (int u = contour.box.u0; u < contour.box.u1; u++)
                if (*pixel++)
                    *next++ = (point){u, v, slice, INFINITY, INFINITY};
    }
    return found;
}

/* The nearest contour pixel in space is, on its own slice, the nearest to the point's shadow. So
 * one 2D distance map for each slice is enough. */
static void measure(sf_arena *arena, const sf_gap_masks *gap, const side *from, const side *to) {
    point *const end = from->points + from->point_count;
    sf_box sources = {0};
    for (int slice = 1; slice < gap->count - 1; slice++)
        sources = sf_box_union(sources, from->contours[slice].box);
    for (int slice = 0; slice < gap->count && from->point_count; slice++) {
        const sf_mask contour = to->contours[slice];
        if (sf_box_is_empty(contour.box))
            continue;
        const sf_arena_mark mark = arena->top;
        const sf_field map =
            sf_signed_distance(arena, contour, sf_box_union(sources, contour.box), gap->pixel);
        for (point *p = from->points; p < end; p++) {
            const float across = sf_maxf(map.values[sf_box_index(map.box, p->u, p->v)], 0);
            const float along = (float)(p->slice - slice) * gap->slice_spacing;
            p->in_space = sf_minf(p->in_space, sqrtf(across * across + along * along));
            if (p->slice == slice)
                p->in_plane = across;
        }
        arena->top = mark;
    }
}

/* Sorts the values. The percentile is linear between ranks, as NumPy's is. */
static slicefill_distances summarise(float *values, size_t count) {
    if (!count)
        return (slicefill_distances){0, 0, 0};
    double sum = 0;
    size_t zeros = 0; /* often half of the values, and they need no sorting */
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
        if (values[i] == 0) {
            values[i] = values[zeros];
            values[zeros++] = 0;
        }
    }
    qsort(values + zeros, count - zeros, sizeof *values, sf_compare_floats);
    const double rank = 0.95 * (double)(count - 1);
    const double low = values[(size_t)rank], high = values[(size_t)ceil(rank)];
    const double p95 = high > low ? low + (high - low) * (rank - floor(rank)) : low;
    return (slicefill_distances){sum / (double)count, p95, values[count - 1]};
}

/* 1 if both sides are empty. */
static double dice(const sf_mask *a, const sf_mask *b, int count) {
    size_t shared = 0, total = 0;
    for (int slice = 0; slice < count; slice++) {
        shared += sf_mask_overlap(a[slice], b[slice]);
        total += sf_mask_area(a[slice]) + sf_mask_area(b[slice]);
    }
    return total ? 2 * (double)shared / (double)total : 1;
}

slicefill_metrics sf_agreement(sf_arena *arena, const sf_gap_masks *gap) {
    const side sides[] = {side_of(arena, gap->truth, gap->count),
                          side_of(arena, gap->filled, gap->count)};
    const size_t count = sides[0].point_count + sides[1].point_count;
    float *in_plane = SF_NEW(arena, float, count), *in_space = SF_NEW(arena, float, count);
    /* Rounding must not put a distance of exactly the tolerance outside it. */
    const float tolerance = gap->tolerance * (1 + 1e-5f);
    size_t next = 0, near = 0, left_to_draw = 0;
    for (int from = 0; from < 2; from++) {
        measure(arena, gap, &sides[from], &sides[!from]);
        for (size_t i = 0; i < sides[from].point_count; i++) {
            const point *p = &sides[from].points[i];
            in_plane[next] = isinf(p->in_plane) ? p->in_space : p->in_plane;
            in_space[next++] = p->in_space;
            near += p->in_space <= tolerance;
            left_to_draw += from == 0 && p->in_plane > tolerance;
        }
    }
    return (slicefill_metrics){.dice = dice(gap->truth + 1, gap->filled + 1, gap->count - 2),
                               .in_plane = summarise(in_plane, count),
                               .in_space = summarise(in_space, count),
                               .surface_dice = count ? (double)near / (double)count : 1,
                               .added_path_length =
                                   (double)left_to_draw * (gap->pixel[0] + gap->pixel[1]) / 2,
                               .overlap = dice(gap->truth, gap->truth + gap->count - 1, 1)};
}

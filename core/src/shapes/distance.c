/* Two separable passes. The first finds, in each column, the nearest pixel of the other kind. The
 * second minimises over each row: by a vectorised search while the answers are near, and otherwise
 * by the lower envelope of parabolas (Felzenszwalb and Huttenlocher 2012), which bounds the time.
 * Inside and outside share both passes: a pixel of the other kind is a site at height zero. */
#include "shapes/distance.h"

#include <string.h>

enum { LANES = 16, STRIDE = 4, REACH = 96 };

/* `heights` gets the signed number of rows to the nearest pixel of the other kind. */
SF_VECTORISED static void scan_columns(const uint8_t *restrict pixels, int width, int height,
                                       float *restrict heights, float *restrict running) {
    for (int u = 0; u < width; u++)
        heights[u] = pixels[u] ? 1 : SF_FAR;
    size_t count = (size_t)width * (size_t)height;
    for (size_t row = (size_t)width; row < count; row += (size_t)width) {
        const uint8_t *here = pixels + row, *above = here - width;
        const float *from = heights + row - width;
        float *to = heights + row;
        for (int u = 0; u < width; u++)
            to[u] = (here[u] == above[u] ? from[u] : 0) + 1;
    }
    for (int u = 0; u < width; u++)
        running[u] = pixels[count - (size_t)width + (size_t)u] ? 0 : SF_FAR;
    for (int v = height - 1; v >= 0; v--) {
        const uint8_t *here = pixels + (size_t)v * (size_t)width;
        const uint8_t *below = v == height - 1 ? here : here + width;
        float *to = heights + (size_t)v * (size_t)width;
        for (int u = 0; u < width; u++) {
            running[u] = (here[u] == below[u] ? running[u] : 0) + 1;
            to[u] = sf_minf(to[u], running[u]) * (here[u] ? -1.0f : 1.0f);
        }
    }
}

/* `squares` are signed squared heights, readable REACH + LANES past both ends. Returns false, with
 * `distances` partly written, if some pixel's nearest site may be more than REACH away. */
SF_VECTORISED static bool search_row(const float *restrict squares, int width, float pixel,
                                     float *restrict distances) {
    for (int start = 0; start < width; start += LANES) {
        const float *centre = squares + start;
        float sign[LANES], best[LANES];
        for (int lane = 0; lane < LANES; lane++) {
            sign[lane] = copysignf(1, centre[lane]);
            best[lane] = start + lane < width ? fabsf(centre[lane]) : 0;
        }
        for (int offset = 1;; offset += STRIDE) {
            float nearest = (float)offset * pixel;
            int unsettled = 0;
#pragma GCC unroll 1
            for (int lane = 0; lane < LANES; lane++)
                unsettled |= best[lane] > nearest * nearest;
            if (!unsettled)
                break;
            if (offset > REACH)
                return false;
#pragma GCC unroll 1
            for (int lane = 0; lane < LANES; lane++) {
                for (int step = 0; step < STRIDE; step++) {
                    float across = (float)(offset + step) * pixel;
                    float lower = sf_minf(centre[lane - offset - step] * sign[lane],
                                          centre[lane + offset + step] * sign[lane]);
                    best[lane] = sf_minf(best[lane], sf_maxf(lower, 0) + across * across);
                }
            }
        }
        for (int lane = 0; lane < LANES; lane++)
            distances[start + lane] = sqrtf(best[lane]) * sign[lane];
    }
    return true;
}

typedef struct {
    int position;
    float square;
    double from; /* where this parabola becomes the lowest */
} site;

/* Pixels `start` to `end` - 1 are of one kind, and both of their neighbours are sites. */
static void envelope_run(const float *squares, int start, int end, float pixel, site *sites,
                         float *distances) {
    const float sign = copysignf(1, squares[start]);
    const double scale = 1 / ((double)pixel * pixel);
    int top = -1;
    for (int u = start - 1; u <= end; u++) {
        site next = {u, sf_maxf(squares[u] * sign, 0), -INFINITY};
        for (; top >= 0; top--) {
            int last = sites[top].position;
            double rise = ((double)next.square - sites[top].square) * scale;
            next.from = (rise / (u - last) + u + last) / 2;
            if (next.from > sites[top].from)
                break;
        }
        sites[++top] = next;
    }
    for (int u = end - 1; u >= start; u--) {
        while (top > 0 && sites[top].from > u)
            top--;
        float across = (float)(u - sites[top].position) * pixel;
        distances[u] = sqrtf(sites[top].square + across * across) * sign;
    }
}

static void envelope_row(const float *squares, int width, float pixel, site *sites,
                         float *distances) {
    for (int start = 0, end = 0; start < width; start = end) {
        while (end < width && (squares[end] < 0) == (squares[start] < 0))
            end++;
        envelope_run(squares, start, end, pixel, sites, distances);
    }
}

sf_field sf_signed_distance(sf_arena *arena, sf_mask mask, sf_box box, const float pixel[2]) {
    sf_field field = sf_field_create(arena, box);
    if (sf_box_is_empty(box))
        return field;
    sf_arena_mark mark = arena->top;
    const int width = sf_box_width(box), padding = REACH + LANES;
    float *row = SF_NEW(arena, float, (size_t)width + LANES);
    scan_columns(sf_mask_crop(arena, mask, box).pixels, width, sf_box_height(box), field.values,
                 row);

    float *squares = SF_NEW(arena, float, (size_t)(width + 2 * padding)) + padding;
    for (int u = 1; u <= padding; u++)
        squares[-u] = squares[width - 1 + u] = SF_FAR * SF_FAR;
    site *sites = SF_NEW(arena, site, (size_t)width + 2);
    for (int v = box.v0; v < box.v1; v++) {
        float *values = field.values + sf_box_index(box, box.u0, v);
        for (int u = 0; u < width; u++)
            squares[u] = (values[u] * pixel[1]) * fabsf(values[u] * pixel[1]);
        if (search_row(squares, width, pixel[0], row))
            memcpy(values, row, (size_t)width * sizeof *row);
        else
            envelope_row(squares, width, pixel[0], sites, values);
    }
    arena->top = mark;
    return field;
}

sf_field sf_outline_distance(sf_arena *arena, sf_mask mask, sf_box box, const float pixel[2]) {
    sf_field field = sf_signed_distance(arena, mask, box, pixel);
    for (size_t i = 0; i < sf_box_area(box); i++)
        field.values[i] -= copysignf(0.5f, field.values[i]);
    return field;
}

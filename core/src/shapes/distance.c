/* Two separable passes, each for the inside and for the outside. The first finds, in each row, the
 * nearest pixel of the other kind. The second minimises over each column: by a vectorised search
 * while the answers are near, and otherwise by the lower envelope of parabolas (Felzenszwalb and
 * Huttenlocher 2012), which bounds the time. */
#include "shapes/distance.h"

#include <string.h>

/* The search takes blocks of ROWS x LANES pixels, and looks up to REACH blocks away. */
enum { LANES = 16, ROWS = 4, REACH = 128, NO_PIXEL = 1 << 24 };

/* Squared distances along each row of the mask, and of a border around it. */
typedef struct {
    float *squares[2]; /* to the inside, and to the outside */
    size_t pitch;
    int first, end; /* the blocks that these rows belong to, counted from the top of the field */
} row_distances;

/* Pixels `start` to `end` - 1 are of one kind. Writes up to LANES too many. */
static inline void measure_run(int start, int end, int left, int right, float pixel,
                               float *restrict to_other, float *restrict to_own) {
    for (int u = start; u < end; u += LANES)
        SF_EACH_LANE (lane, LANES) {
            const float along = (float)sf_min(u + lane - left, right - u - lane) * pixel;
            to_other[u + lane] = along * along;
            to_own[u + lane] = 0;
        }
}

/* `pixels` has `count` of them, from column `first` on. */
static SF_VECTORISED(void, measure_row,
                     (const uint8_t *pixels, int first, int count, int width, float pixel,
                      float *to_inside, float *to_outside),
                     (pixels, first, count, width, pixel, to_inside, to_outside)) {
    int done = 0, left = -NO_PIXEL;
    for (int at = 0; at < count;) {
        const uint8_t *start = memchr(pixels + at, 1, (size_t)(count - at));
        if (!start)
            break;
        const uint8_t *end = memchr(start, 0, (size_t)(pixels + count - start));
        at = end ? (int)(end - pixels) : count;
        const int from = first + (int)(start - pixels), to = first + at;
        measure_run(done, from, left, from, pixel, to_inside, to_outside);
        measure_run(from, to, from - 1, to, pixel, to_outside, to_inside);
        done = to;
        left = to - 1;
    }
    measure_run(done, width, left, NO_PIXEL, pixel, to_inside, to_outside);
}

static row_distances measure_rows(sf_arena *arena, sf_mask mask, sf_box box, float pixel) {
    const int strips = (sf_box_width(box) + LANES - 1) / LANES;
    /* An odd pitch spreads a column over the cache's sets. */
    row_distances rows = {.pitch = (size_t)(strips | 1) * LANES,
                          .first = (mask.box.v0 - box.v0 + ROWS - 1) / ROWS - 1,
                          .end = (mask.box.v1 - box.v0) / ROWS + 1};
    const size_t height = (size_t)(rows.end - rows.first) * ROWS;
    for (int kind = 0; kind < 2; kind++)
        rows.squares[kind] = SF_NEW(arena, float, height *rows.pitch + LANES);
    for (size_t row = 0; row < height; row++) {
        const int v = box.v0 + rows.first * ROWS + (int)row;
        const bool holds = v >= mask.box.v0 && v < mask.box.v1;
        measure_row(holds ? mask.pixels + sf_box_index(mask.box, mask.box.u0, v) : NULL,
                    mask.box.u0 - box.u0, holds ? sf_box_width(mask.box) : 0, strips * LANES, pixel,
                    rows.squares[0] + row * rows.pitch, rows.squares[1] + row * rows.pitch);
    }
    return rows;
}

/* Lowers `best` by one block of rows. `rises[j - i]` is the squared distance from row i to its j.
 */
static inline void try_block(const float *restrict squares, size_t pitch,
                             const float *restrict rises, float best[restrict ROWS][LANES]) {
    SF_EACH_LANE (lane, LANES) {
        const float a = squares[lane], b = squares[pitch + lane];
        const float c = squares[2 * pitch + lane], d = squares[3 * pitch + lane];
        for (int i = 0; i < ROWS; i++)
            best[i][lane] =
                sf_minf(best[i][lane], sf_minf(sf_minf(a + rises[-i], b + rises[1 - i]),
                                               sf_minf(c + rises[2 - i], d + rises[3 - i])));
    }
}

static inline bool is_settled(float best[ROWS][LANES], float nearest_left) {
    int unsettled = 0;
    SF_EACH_LANE (lane, LANES)
        unsettled |= sf_maxf(sf_maxf(best[0][lane], best[1][lane]),
                             sf_maxf(best[2][lane], best[3][lane])) > nearest_left;
    return !unsettled;
}

/* Finds one block's squared distances. False if some may lie more than REACH away. */
static inline bool search_block(const row_distances *rows, const float *squares, int block,
                                const float *rises, float best[ROWS][LANES]) {
    for (int i = 0; i < ROWS; i++)
        SF_EACH_LANE (lane, LANES)
            best[i][lane] = SF_FAR * SF_FAR;
    const int above = block - rows->first, below = rows->end - 1 - block;
    for (int away = sf_max(0, -sf_min(above, below)); away <= sf_max(above, below); away++) {
        if (away > REACH)
            return false;
        if (away <= below)
            try_block(squares + (size_t)(above + away) * ROWS * rows->pitch, rows->pitch,
                      rises + away * ROWS, best);
        if (away <= above && away)
            try_block(squares + (size_t)(above - away) * ROWS * rows->pitch, rows->pitch,
                      rises - away * ROWS, best);
        if (is_settled(best, rises[away * ROWS + 1]))
            break;
    }
    return true;
}

static inline float signed_root(float square, float inset) {
    return copysignf(sqrtf(fabsf(square)) - inset, square);
}

/* Writes LANES columns from `u` on, which may run over into the next row. */
static SF_VECTORISED(bool, search_strip,
                     (const row_distances *rows, int u, const float *rises, float inset,
                      sf_field field),
                     (rows, u, rises, inset, field)) {
    const int width = sf_box_width(field.box), height = sf_box_height(field.box);
    float *to = field.values + u;
    for (int block = 0; block * ROWS < height; block++) {
        _Alignas(64) float outside[ROWS][LANES], inside[ROWS][LANES] = {{0}};
        if (!search_block(rows, rows->squares[0] + u, block, rises, outside) ||
            (block >= rows->first && block < rows->end &&
             !search_block(rows, rows->squares[1] + u, block, rises, inside)))
            return false;
        for (int i = 0; i < sf_min(ROWS, height - block * ROWS); i++, to += width)
            SF_EACH_LANE (lane, LANES)
                to[lane] = signed_root(outside[i][lane] - inside[i][lane], inset);
    }
    return true;
}

typedef struct {
    int position;
    float square;
    double from; /* where this parabola becomes the lowest */
} site;

/* Writes the squared distances of one column's rows `first` to `end` - 1. */
static void envelope(const row_distances *rows, const float *squares, float pixel, site *sites,
                     int first, int end, float *lowest) {
    const double scale = 1 / ((double)pixel * pixel);
    int top = -1;
    for (int v = rows->first * ROWS; v < rows->end * ROWS; v++, squares += rows->pitch) {
        site next = {v, *squares, -INFINITY};
        for (; top >= 0; top--) {
            const int last = sites[top].position;
            const double rise = ((double)next.square - sites[top].square) * scale;
            next.from = (rise / (v - last) + v + last) / 2;
            if (next.from > sites[top].from)
                break;
        }
        sites[++top] = next;
    }
    for (int v = end - 1; top >= 0 && v >= first; v--) {
        while (top > 0 && sites[top].from > v)
            top--;
        const float across = (float)(v - sites[top].position) * pixel;
        lowest[v] = sf_minf(sites[top].square + across * across, SF_FAR * SF_FAR);
    }
}

static void envelope_strip(sf_arena *arena, const row_distances *rows, int first, float pixel,
                           float inset, sf_field field) {
    const sf_arena_mark mark = arena->top;
    const int width = sf_box_width(field.box), height = sf_box_height(field.box);
    site *sites = SF_NEW(arena, site, (size_t)(rows->end - rows->first) * ROWS);
    float *outside = SF_ZEROED(arena, float, (size_t)height);
    float *inside = SF_ZEROED(arena, float, (size_t)height);
    for (int u = first; u < sf_min(first + LANES, width); u++) {
        envelope(rows, rows->squares[0] + u, pixel, sites, 0, height, outside);
        envelope(rows, rows->squares[1] + u, pixel, sites, sf_max(rows->first * ROWS, 0),
                 sf_min(rows->end * ROWS, height), inside);
        for (int v = 0; v < height; v++)
            field.values[(size_t)v * (size_t)width + (size_t)u] =
                signed_root(outside[v] - inside[v], inset);
    }
    arena->top = mark;
}

static sf_field measure(sf_arena *arena, sf_mask mask, sf_box box, const float pixel[2],
                        float inset) {
    if (sf_box_is_empty(mask.box) || sf_box_is_empty(box))
        return sf_field_constant(arena, box, SF_FAR);
    const sf_field field = {box, SF_NEW(arena, float, sf_box_area(box) + LANES)};
    const sf_arena_mark mark = arena->top;
    const row_distances rows = measure_rows(arena, mask, box, pixel[0]);
    const int farthest = sf_min(sf_box_height(box), REACH * ROWS) + 2 * ROWS;
    float *rises = SF_NEW(arena, float, 2 * (size_t)farthest + 1) + farthest;
    for (int v = -farthest; v <= farthest; v++)
        rises[v] = ((float)v * pixel[1]) * ((float)v * pixel[1]);
    /* From the right, so that the first strip replaces what ran over from the last. */
    for (int u = (sf_box_width(box) - 1) / LANES * LANES; u >= 0; u -= LANES)
        if (!search_strip(&rows, u, rises, inset, field))
            envelope_strip(arena, &rows, u, pixel[1], inset, field);
    arena->top = mark;
    return field;
}

sf_field sf_signed_distance(sf_arena *arena, sf_mask mask, sf_box box, const float pixel[2]) {
    return measure(arena, mask, box, pixel, 0);
}

sf_field sf_outline_distance(sf_arena *arena, sf_mask mask, sf_box box, const float pixel[2]) {
    return measure(arena, mask, box, pixel, 0.5f);
}

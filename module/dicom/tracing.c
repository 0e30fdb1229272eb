#include "dicom/tracing.h"

#include <math.h>

enum { SIDES_OF_A_SPECK = 8 }; /* too few to smooth, or to join by their centres */

/* Between a pixel inside and its neighbour outside. Its point slides between their centres. */
typedef struct {
    int x, y; /* of the pixel inside */
    int axis;
    double middle;
    outline_point point;
    guint next;
    guint hole;        /* the side of a hole that a channel leads to from here; 0 if none does */
    bool starts_outer; /* it is the first of an outline that is no hole */
} side;

/* Covers the pixels' box, and one more all round. */
typedef struct {
    int left, top, width;
    guint *cells; /* OUTSIDE, INSIDE, or TOP_SEEN + the index of the pixel's top side */
    GArray *sides;
    outline_style style;
} tracer;

enum { OUTSIDE, INSIDE, TOP_SEEN };

static guint *cell_at(const tracer *slice, int x, int y) {
    return &slice->cells[(size_t)(y - slice->top) * slice->width + x - slice->left];
}

static const double reach = 0.45; /* pixels; so no reader's rounding carries it over a centre */

/* An outline's points, with the last before the first and the first after the last. */
typedef struct {
    float *x, *y;
} ring;

/* Slides each point towards the line through its neighbours. `along_x` is 1 for a point that slides
 * along x and 0 for the others, and `slid` is how far each is from the middle of its side. */
static void relax(ring from, float weight, const float *restrict along_x, guint count,
                  float *restrict slid) {
    const float *restrict x = from.x, *restrict y = from.y, most = (float)reach;
    for (size_t n = 0; n < count; n++) {
        const float normal_x = y[n] - y[n + 2], normal_y = x[n + 2] - x[n];
        const float offset = (x[n] - x[n + 1]) * normal_x + (y[n] - y[n + 1]) * normal_y;
        const float along = along_x[n] * normal_x + (1 - along_x[n]) * normal_y;
        const float moved =
            slid[n] + weight * offset * along / (normal_x * normal_x + normal_y * normal_y);
        const float above = MAX(moved, -most);
        slid[n] = MIN(above, most);
    }
}

static void place(const float *restrict middles, const float *restrict slides,
                  const float *restrict slid, guint count, float *restrict placed) {
    for (size_t n = 0; n < count; n++)
        placed[n + 1] = middles[n] + slides[n] * slid[n];
    placed[0] = placed[count];
    placed[count + 1] = placed[1];
}

/* Taubin's smoothing (1995), whose second step undoes the shrinking of the first. */
static void smooth(side *sides, guint count) {
    enum { STEPS = 160 };
    const float weights[] = {0.6f, -0.61f};
    const size_t row = count + 2;
    g_autofree float *slid = g_new0(float, 7 * row);
    float *middles[] = {slid + row, slid + 2 * row}, *slides[] = {slid + 3 * row, slid + 4 * row};
    const ring points = {slid + 5 * row, slid + 6 * row};
    for (guint n = 0; n < count; n++)
        for (int axis = 0; axis < 2; axis++) {
            middles[axis][n] = (float)(sides[n].point.at[axis] - sides[0].point.at[axis]);
            slides[axis][n] = (float)(sides[n].axis == axis);
        }
    for (int step = 0; step < STEPS; step++) {
        place(middles[0], slides[0], slid, count, points.x);
        place(middles[1], slides[1], slid, count, points.y);
        relax(points, weights[step % 2], slides[0], count, slid);
    }
    for (guint n = 0; n < count; n++)
        sides[n].point.at[sides[n].axis] += slid[n];
}

/* Each point slides as far as takes it onto the outline that was moved by `lead`. */
static void shift(side *sides, guint count, const double lead[2]) {
    g_autofree double *moved = g_new(double, count);
    for (guint n = 0; n < count; n++) {
        const double *a = sides[(n + count - 1) % count].point.at,
                     *b = sides[(n + 1) % count].point.at;
        const double normal[2] = {a[1] - b[1], b[0] - a[0]};
        const int axis = sides[n].axis;
        const double across = lead[0] * normal[0] + lead[1] * normal[1];
        moved[n] = sides[n].point.at[axis] + (normal[axis] != 0 ? across / normal[axis] : 0);
    }
    for (guint n = 0; n < count; n++)
        sides[n].point.at[sides[n].axis] =
            fmin(fmax(moved[n], sides[n].middle - reach), sides[n].middle + reach);
}

/* Walks along pixel sides from the top of (x, y) and back to it. Pixels that touch at a corner are
 * joined, so that a thin diagonal stays one outline. Returns the highest side. */
static guint follow(const tracer *slice, int x, int y) {
    static const int outwards[4][2] = {{0, -1}, {1, 0}, {0, 1}, {-1, 0}};
    guint highest = 0;
    double least = INFINITY;
    for (int facing = 0; facing || *cell_at(slice, x, y) == INSIDE;) {
        const int *out = outwards[facing], *ahead = outwards[(facing + 1) % 4], axis = out[1] != 0;
        const outline_point point = {{x + out[0] / 2.0, y + out[1] / 2.0}};
        const guint index = slice->sides->len;
        g_array_append_vals(slice->sides,
                            &(side){x, y, axis, point.at[axis], point, .next = index + 1}, 1);
        if (!facing)
            *cell_at(slice, x, y) = TOP_SEEN + index;
        if (point.at[1] < least) {
            least = point.at[1];
            highest = index;
        }
        if (*cell_at(slice, x + ahead[0] + out[0], y + ahead[1] + out[1])) {
            x += ahead[0] + out[0];
            y += ahead[1] + out[1];
            facing = (facing + 3) % 4;
        } else if (*cell_at(slice, x + ahead[0], y + ahead[1])) {
            x += ahead[0];
            y += ahead[1];
        } else {
            facing = (facing + 1) % 4;
        }
    }
    return highest;
}

static void add_loop(const tracer *slice, int x, int y) {
    const guint first = slice->sides->len, highest = follow(slice, x, y);
    const guint count = slice->sides->len - first;
    side *all = (side *)slice->sides->data;
    all[first + count - 1].next = first;
    const bool is_hole = all[highest].middle > all[highest].y;
    if (slice->style.is_through_centres && (is_hole || count > SIDES_OF_A_SPECK)) {
        for (side *own = all + first; own < all + first + count; own++)
            own->point = (outline_point){{own->x, own->y}};
    } else if (count > SIDES_OF_A_SPECK) {
        smooth(all + first, count);
        shift(all + first, count, slice->style.lead);
    }
    all[first].starts_outer = !is_hole || slice->style.is_xor;
    if (all[first].starts_outer)
        return;
    /* Straight up lies an outline that reaches higher, so channels never go round in a circle. */
    int top = all[highest].y;
    while (*cell_at(slice, all[highest].x, top - 1))
        top--;
    all[*cell_at(slice, all[highest].x, top) - TOP_SEEN].hole = highest;
}

static void add_point(GArray *outline, outline_point point) {
    const double *last = outline->len ? g_array_index(outline, outline_point, outline->len - 1).at
                                      : (const double[]){NAN, NAN};
    if (last[0] != point.at[0] || last[1] != point.at[1])
        g_array_append_val(outline, point);
}

/* A channel has no width. It bends past the pixels' centres, on which readers would disagree. */
static void add_channel(GArray *outline, const side *from, const side *to) {
    const double bend = 0.04; /* pixels; less than any outline comes to a centre */
    if (from->point.at[1] != from->y)
        add_point(outline,
                  (outline_point){{from->x + bend, (from->point.at[1] + to->point.at[1]) / 2}});
    add_point(outline, to->point);
}

/* Goes round an outline, and on the way round each hole that hangs from it. */
static GArray *gather(const side *all, guint first) {
    GArray *outline = g_array_new(FALSE, FALSE, sizeof(outline_point));
    g_autoptr(GArray) entered = g_array_new(FALSE, FALSE, sizeof(guint));
    guint at = first;
    do {
        add_point(outline, all[at].point);
        if (all[at].hole) {
            g_array_append_val(entered, at);
            add_channel(outline, &all[at], &all[all[at].hole]);
            at = all[at].hole;
        }
        at = all[at].next;
        while (entered->len && at == all[g_array_index(entered, guint, entered->len - 1)].hole) {
            const side *entrance = &all[g_array_index(entered, guint, entered->len - 1)];
            g_array_set_size(entered, entered->len - 1);
            add_point(outline, all[at].point);
            add_channel(outline, &all[at], entrance);
            at = entrance->next;
        }
    } while (at != first);
    add_point(outline, all[first].point); /* which it may end with already, and must not */
    return g_array_set_size(outline, outline->len - 1);
}

GPtrArray *outlines_trace(const GArray *pixels, outline_style style) {
    GPtrArray *outlines = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    if (!pixels->len)
        return outlines;
    const span *first = (const span *)pixels->data, *last = first + pixels->len - 1;
    int left = first->start, right = first->end;
    for (const span *own = first; own <= last; own++) {
        left = MIN(left, own->start);
        right = MAX(right, own->end);
    }
    const int width = right - left + 2, height = last->y - first->y + 3;
    g_autofree guint *cells = g_new0(guint, (size_t)width * height);
    g_autoptr(GArray) sides = g_array_new(FALSE, FALSE, sizeof(side));
    const tracer slice = {left - 1, first->y - 1, width, cells, sides, style};
    for (const span *own = first; own <= last; own++)
        for (int x = own->start; x < own->end; x++)
            *cell_at(&slice, x, own->y) = INSIDE;
    for (const span *own = first; own <= last; own++)
        for (int x = own->start; x < own->end; x++)
            if (*cell_at(&slice, x, own->y) == INSIDE && !*cell_at(&slice, x, own->y - 1))
                add_loop(&slice, x, own->y);
    for (guint n = 0; n < sides->len; n++)
        if (g_array_index(sides, side, n).starts_outer)
            g_ptr_array_add(outlines, gather((const side *)sides->data, n));
    return outlines;
}

#include "dicom/outline.h"

#include "support/ordering.h"

#include <math.h>

static bool keeps_to_centres(const GArray *outline, double within) {
    const double *numbers = (const double *)outline->data;
    for (guint n = 0; n < 2 * outline->len; n++)
        if (fabs(numbers[n] - rint(numbers[n])) > within)
            return false;
    return true;
}

bool outline_snap_to_centres(GArray *outline) {
    const double rounding = 0.005; /* pixels */
    if (!keeps_to_centres(outline, rounding))
        return false;
    double *numbers = (double *)outline->data;
    for (guint n = 0; n < 2 * outline->len; n++)
        numbers[n] = rint(numbers[n]);
    return true;
}

bool outline_add_leads(const GArray *outline, double sums[2]) {
    const double near = 0.1; /* pixels */
    const double *numbers = (const double *)outline->data;
    const guint count = keeps_to_centres(outline, near) ? 2 * outline->len : 0;
    for (guint n = 0; n < count; n++)
        sums[n % 2] += COMPARE(rint(numbers[n]), numbers[n]) / 2.0;
    return count;
}

/* The first pixel at or after a position. */
static int pixel_from(double position, int size) {
    return (int)ceil(CLAMP(position, 0, size));
}

static void add_centres_between(GArray *path, int y, double left, double right, int width) {
    const double slack = 1e-9;
    spans_add(path, (span){y, pixel_from(left - slack, width), pixel_from(right + slack, width)});
}

/* Notes where edges cross rows, as empty spans, and the centres that edges run through. */
static void cross_rows(const GArray *outline, enclosure_rule rule, GArray *crossings,
                       GArray *path) {
    const outline_point *points = (const outline_point *)outline->data;
    for (guint n = 0; n < outline->len; n++) {
        const double *a = points[n].at, *b = points[(n + 1) % outline->len].at;
        const double *low = a[1] < b[1] ? a : b, *high = a[1] < b[1] ? b : a;
        for (int y = pixel_from(low[1], rule.height); y <= high[1] && y < rule.height; y++) {
            if (low[1] == high[1]) {
                add_centres_between(path, y, MIN(a[0], b[0]), MAX(a[0], b[0]), rule.width);
                break;
            }
            const double x = low[0] + (y - low[1]) * (high[0] - low[0]) / (high[1] - low[1]);
            add_centres_between(path, y, x, x, rule.width);
            if (y < high[1])
                g_array_append_vals(crossings, &(span){y, pixel_from(x, rule.width), 0}, 1);
        }
    }
}

/* Sorted, crossings come in pairs. */
static GArray *between_crossings(GArray *crossings) {
    g_array_sort(crossings, spans_compare);
    GArray *inside = spans_new();
    const span *all = (const span *)crossings->data;
    for (guint n = 0; n + 1 < crossings->len; n += 2)
        spans_add(inside, (span){all[n].y, all[n].start, all[n + 1].start});
    spans_unite(inside);
    return inside;
}

/* One outline on its own. */
typedef struct {
    guint index;
    GArray *inside, *holes;
    int64_t area;
    bool is_clockwise;
    GHashTable *overlaps; /* from each earlier shape to the pixels shared with it */
    int depth;            /* odd for a hole */
} shape;

static void clear_shape(void *data) {
    shape *own = data;
    g_array_unref(own->inside);
    g_array_unref(own->holes);
    g_hash_table_unref(own->overlaps);
}

static bool is_clockwise(const GArray *outline) {
    const outline_point *points = (const outline_point *)outline->data;
    double turned = 0;
    for (guint n = 0; n < outline->len; n++) {
        const double *a = points[n].at, *b = points[(n + 1) % outline->len].at;
        turned += a[0] * b[1] - a[1] * b[0];
    }
    return turned > 0;
}

static int largest_first(const void *a, const void *b) {
    return COMPARE(((const shape *)b)->area, ((const shape *)a)->area);
}

/* One sweep over all spans, so that shapes which never meet cost nothing. */
static void count_overlaps(shape *shapes, guint count) {
    typedef struct {
        span pixels;
        shape *owner;
    } owned_span;
    g_autoptr(GArray) sweep = g_array_new(FALSE, FALSE, sizeof(owned_span));
    for (shape *own = shapes; own < shapes + count; own++)
        for (guint n = 0; n < own->inside->len; n++)
            g_array_append_vals(sweep, &(owned_span){g_array_index(own->inside, span, n), own}, 1);
    g_array_sort(sweep, spans_compare);
    const owned_span *all = (const owned_span *)sweep->data;
    for (guint n = 0; n < sweep->len; n++)
        for (guint later = n + 1; later < sweep->len; later++) {
            const span a = all[n].pixels, b = all[later].pixels;
            if (b.y > a.y || b.start >= a.end)
                break;
            GHashTable *overlaps = MAX(all[n].owner, all[later].owner)->overlaps;
            shape *larger = MIN(all[n].owner, all[later].owner);
            int64_t *shared = g_hash_table_lookup(overlaps, larger);
            if (!shared)
                g_hash_table_insert(overlaps, larger, shared = g_new0(int64_t, 1));
            *shared += MIN(a.end, b.end) - b.start;
        }
}

/* A wall may be so thin that its inner outline strays over the outer one. An outline that was
 * stored or drawn twice strays as much as its twin, and is no hole. */
static bool lies_within(const shape *own, const shape *larger, int64_t shared) {
    const int64_t stray = own->area - shared, wall = larger->area - shared;
    if (!wall) /* as when a wall of one pixel is outlined through its centres, in and out */
        return own->is_clockwise != larger->is_clockwise;
    return 50 * stray <= own->area && 4 * stray <= wall;
}

/* Returns its family. */
static guint nest(shape *own) {
    g_autoptr(GPtrArray) around = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, own->overlaps);
    for (void *larger, *shared; g_hash_table_iter_next(&each, &larger, &shared);)
        if (lies_within(own, larger, *(int64_t *)shared)) {
            g_ptr_array_add(around, larger);
            own->depth = MAX(own->depth, ((shape *)larger)->depth + 1);
        }
    guint family = G_MAXUINT;
    for (guint n = 0; n < around->len && own->depth % 2; n++) {
        shape *larger = around->pdata[n];
        if (larger->depth == own->depth - 1) {
            spans_add_all(larger->holes, own->inside);
            family = MIN(family, larger->index);
        }
    }
    return own->depth % 2 ? family : own->index;
}

GArray *outlines_enclose(const GPtrArray *outlines, enclosure_rule rule, guint *families) {
    GArray *pixels = spans_new();
    g_autoptr(GArray) every_crossing = spans_new();
    g_autoptr(GArray) shapes = g_array_new(FALSE, FALSE, sizeof(shape));
    g_array_set_clear_func(shapes, clear_shape);
    for (guint n = 0; n < outlines->len; n++) {
        g_autoptr(GArray) crossings = spans_new();
        cross_rows(outlines->pdata[n], rule, crossings, pixels);
        spans_add_all(every_crossing, crossings);
        shape own = {n, between_crossings(crossings), spans_new(),
                     .is_clockwise = is_clockwise(outlines->pdata[n]),
                     .overlaps = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
        own.area = spans_area(own.inside);
        g_array_append_val(shapes, own);
    }
    g_array_sort(shapes, largest_first);
    shape *all = (shape *)shapes->data;
    if (shapes->len > 1)
        count_overlaps(all, shapes->len);
    for (guint n = 0; n < shapes->len; n++) {
        const guint family = nest(&all[n]);
        if (families)
            families[all[n].index] = family;
    }
    if (rule.is_xor) {
        g_autoptr(GArray) odd = between_crossings(every_crossing);
        spans_add_all(pixels, odd);
    }
    for (guint n = 0; n < shapes->len && !rule.is_xor; n++)
        if (all[n].depth % 2 == 0) {
            spans_unite(all[n].holes);
            g_autoptr(GArray) solid = spans_subtract(all[n].inside, all[n].holes);
            spans_add_all(pixels, solid);
        }
    spans_unite(pixels);
    return pixels;
}

#include "dicom/outline.h"

#include "support/ordering.h"
#include "support/voxels.h"

#include <math.h>
#include <stdbool.h>

/* The first pixel at or after a position. */
static int pixel_from(double position, int size) {
    return (int)ceil(CLAMP(position, 0, size));
}

void outline_toggle(const GArray *outline, slice_mask mask, uint8_t value) {
    const outline_point *points = (const outline_point *)outline->data;
    /* Where edges cross rows, as row * (width + 1) + column. Sorted, they come in pairs. */
    g_autoptr(GArray) crossings = g_array_new(FALSE, FALSE, sizeof(double));
    const int pitch = mask.width + 1;
    for (guint n = 0; n < outline->len; n++) {
        const double *a = points[n].at, *b = points[(n + 1) % outline->len].at;
        const double *low = a[1] < b[1] ? a : b, *high = a[1] < b[1] ? b : a;
        for (int y = pixel_from(low[1], mask.height); y < pixel_from(high[1], mask.height); y++) {
            const double x = low[0] + (y - low[1]) / (high[1] - low[1]) * (high[0] - low[0]);
            const double crossing = y * pitch + pixel_from(x, mask.width);
            g_array_append_val(crossings, crossing);
        }
    }
    g_array_sort(crossings, compare_doubles);
    for (guint n = 0; n + 1 < crossings->len; n += 2) {
        const int start = (int)g_array_index(crossings, double, n);
        const int end = (int)g_array_index(crossings, double, n + 1), row = start / pitch;
        for (int at = start - row; at < end - row; at++)
            mask.pixels[at] ^= value;
    }
}

static bool is_inside(slice_mask mask, int x, int y) {
    return x >= 0 && y >= 0 && x < mask.width && y < mask.height && mask.pixels[y * mask.width + x];
}

/* A point slides between the centres of a pixel inside and its neighbour outside. */
typedef struct {
    int axis;
    double middle;
} rail;

/* Taubin's smoothing (1995), whose second step undoes the shrinking of the first. */
static void smooth(GArray *outline, const rail *rails) {
    enum { STEPS = 160 };
    const double weights[] = {0.6, -0.61};
    const double reach = 0.45; /* pixels; so no reader's rounding carries it over a centre */
    outline_point *points = (outline_point *)outline->data;
    const guint count = outline->len;
    for (int step = 0; step < STEPS && count > 8; step++) {
        /* Each point moves by where its neighbours were before this step. */
        const outline_point first = points[0];
        outline_point behind = points[count - 1];
        for (guint n = 0; n < count; n++) {
            const int axis = rails[n].axis;
            const double *own = points[n].at, *b = n + 1 < count ? points[n + 1].at : first.at;
            const double a[2] = {behind.at[0], behind.at[1]};
            behind.at[0] = own[0];
            behind.at[1] = own[1];
            /* Towards the line through its neighbours, along that line's normal. */
            const double normal[2] = {a[1] - b[1], b[0] - a[0]};
            const double offset = (a[0] - own[0]) * normal[0] + (a[1] - own[1]) * normal[1];
            const double moved = own[axis] + weights[step % 2] * offset * normal[axis] /
                                                 (normal[0] * normal[0] + normal[1] * normal[1]);
            points[n].at[axis] = CLAMP(moved, rails[n].middle - reach, rails[n].middle + reach);
        }
    }
}

/* Walks along pixel sides from the top of (x, y), and marks each top that it passes. Pixels that
 * touch at a corner are joined, so that a thin diagonal stays one outline. */
static GArray *follow(slice_mask mask, int x, int y, bool *is_top_seen) {
    static const int outwards[4][2] = {{0, -1}, {1, 0}, {0, 1}, {-1, 0}};
    GArray *outline = g_array_new(FALSE, FALSE, sizeof(outline_point));
    g_autoptr(GArray) rails = g_array_new(FALSE, FALSE, sizeof(rail));
    for (int side = 0; side || !is_top_seen[y * mask.width + x];) {
        const int *out = outwards[side], *ahead = outwards[(side + 1) % 4], axis = out[1] != 0;
        const outline_point point = {{x + out[0] / 2.0, y + out[1] / 2.0}};
        g_array_append_val(outline, point);
        g_array_append_vals(rails, &(rail){axis, point.at[axis]}, 1);
        is_top_seen[y * mask.width + x] |= !side;
        if (is_inside(mask, x + ahead[0] + out[0], y + ahead[1] + out[1])) {
            x += ahead[0] + out[0];
            y += ahead[1] + out[1];
            side = (side + 3) % 4;
        } else if (is_inside(mask, x + ahead[0], y + ahead[1])) {
            x += ahead[0];
            y += ahead[1];
        } else {
            side = (side + 1) % 4;
        }
    }
    smooth(outline, (const rail *)rails->data);
    return outline;
}

GPtrArray *outlines_trace(slice_mask mask) {
    GPtrArray *outlines = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autofree bool *is_top_seen = g_new0(bool, (size_t)mask.width *mask.height);
    for (int y = 0; y < mask.height; y++) {
        if (is_all_zero((const char *)mask.pixels + y * mask.width, mask.width))
            continue;
        for (int x = 0; x < mask.width; x++)
            if (is_inside(mask, x, y) && !is_inside(mask, x, y - 1) &&
                !is_top_seen[y * mask.width + x])
                g_ptr_array_add(outlines, follow(mask, x, y, is_top_seen));
    }
    return outlines;
}

#include "pictures/scene.h"

#include "support/ordering.h"

#include <stdlib.h>

/* The part of a slice that a tile shows, inside a border of background that closes the outlines. */
typedef struct {
    int axes[2], low[2], size[2];
    int64_t *labels;
    uint8_t *inks;
} patch;

void set_ink(cairo_t *cairo, ink kind, double opacity) {
    /* Told apart with any common kind of colour blindness. */
    static const double colours[][3] = {
        [INK_DRAWN] = {1, 0.72, 0.1}, [INK_FILLED] = {0.15, 0.8, 1}, [INK_TRUE] = {1, 0.25, 0.55}};
    cairo_set_source_rgba(cairo, colours[kind][0], colours[kind][1], colours[kind][2], opacity);
}

void scene_picture_axes(const scene *shown, int axis, int picture_axes[2]) {
    const int first = axis == 0 ? 1 : 0, second = axis == 2 ? 1 : 2;
    const bool is_turned =
        grid_leading_direction(shown->grid, first) > grid_leading_direction(shown->grid, second);
    picture_axes[is_turned] = first;
    picture_axes[!is_turned] = second;
}

/* Left and posterior go right or down; superior goes up. */
static double picture_step(const voxel_grid *grid, int axis) {
    const int leading = grid_leading_direction(grid, axis);
    const bool is_reversed = (grid->to_lps.m[leading][axis] < 0) != (leading == 2);
    return grid_spacing(grid, axis) * (is_reversed ? -1 : 1);
}

static double value_at(const slicefill_volume *volume, const int at[3]) {
    return voxel_value(voxel_at(volume, at), volume->type);
}

voxel_box gap_box(const slicefill_volume *labels, slicefill_gap gap) {
    slicefill_volume slab = *labels;
    slab.data = (char *)slab.data + gap.low * slab.stride[gap.axis];
    slab.size[gap.axis] = gap.high - gap.low + 1;
    voxel_box box = voxels_find(&slab, gap.label);
    box.low[gap.axis] = gap.low;
    box.high[gap.axis] = gap.high;
    return box;
}

scene_view scene_view_of(const scene *shown, voxel_box box) {
    enum { SAMPLES = 4000 };
    scene_view view = {.white = 1};
    for (int axis = 0; axis < 3; axis++)
        view.centre[axis] = (box.low[axis] + box.high[axis] + 1) / 2.0;
    if (!shown->image)
        return view;
    double values[SAMPLES];
    int count = 0;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int n = 0; n < SAMPLES; n++) {
        int at[3];
        for (int axis = 0; axis < 3; axis++) {
            const int near = g_rand_int_range(random, box.low[axis] - 3, box.high[axis] + 4);
            at[axis] = CLAMP(near, 0, (int)shown->image->size[axis] - 1);
        }
        values[count] = value_at(shown->image, at);
        count += isfinite(values[count]) != 0;
    }
    qsort(values, count, sizeof *values, compare_doubles);
    if (!count)
        return view;
    /* Air beside soft tissue would otherwise take most of the grey levels. */
    const double median = values[count / 2], high = values[count * 49 / 50];
    int padding = 0; /* scanners pad with a value far below air */
    while (values[padding] == values[0] && padding < count / 2)
        padding++;
    const double lowest = values[padding + (count - padding) / 25];
    const double low = high > median ? fmax(lowest, median - 2 * (high - median)) : lowest;
    /* Nothing reaches white, so that the contours stand out. */
    const double range = high > low ? high - low : 1;
    view.black = low - 0.05 * range;
    view.white = high + 0.25 * range;
    return view;
}

static void patch_voxel(const patch *part, const scene_view *view, int u, int v, int at[3]) {
    at[view->axis] = view->slice;
    at[part->axes[0]] = part->low[0] + u;
    at[part->axes[1]] = part->low[1] + v;
}

static void draw_image(cairo_t *cairo, const scene *shown, const scene_view *view,
                       const patch *part) {
    cairo_surface_t *grey =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, part->size[0], part->size[1]);
    unsigned char *rows = cairo_image_surface_get_data(grey);
    for (int v = 0; rows && v < part->size[1]; v++) {
        uint32_t *row = (uint32_t *)(rows + (size_t)v * cairo_image_surface_get_stride(grey));
        for (int u = 0, at[3]; u < part->size[0]; u++) {
            patch_voxel(part, view, u, v, at);
            const double level = shown->image ? (value_at(shown->image, at) - view->black) /
                                                    (view->white - view->black)
                                              : 0.14;
            row[u] = 0x010101 * (uint32_t)(255 * fmin(fmax(level, 0), 1)); /* NaN gives black */
        }
    }
    cairo_surface_mark_dirty(grey);
    cairo_set_source_surface(cairo, grey, 0, 0);
    cairo_pattern_set_extend(cairo_get_source(cairo), CAIRO_EXTEND_PAD);
    cairo_rectangle(cairo, 0, 0, part->size[0], part->size[1]);
    cairo_fill(cairo);
    cairo_surface_destroy(grey);
}

static ink ink_of(const GArray *gaps, const int at[3]) {
    ink kind = INK_DRAWN;
    for (guint n = 0; n < gaps->len; n++) {
        const slicefill_gap *gap = &g_array_index(gaps, slicefill_gap, n);
        if (at[gap->axis] == gap->low || at[gap->axis] == gap->high)
            return INK_DRAWN;
        if (at[gap->axis] > gap->low && at[gap->axis] < gap->high)
            kind = INK_FILLED;
    }
    return kind;
}

static size_t patch_index(const patch *part, int u, int v) {
    return (size_t)(v + 1) * (part->size[0] + 2) + u + 1;
}

static void read_labels(patch *part, const scene *shown, const scene_view *view,
                        const slicefill_volume *labels) {
    g_autoptr(GArray) own_gaps = g_array_new(FALSE, FALSE, sizeof(slicefill_gap));
    int64_t owner = 0;
    for (int v = 0; v < part->size[1]; v++) {
        for (int u = 0, at[3]; u < part->size[0]; u++) {
            patch_voxel(part, view, u, v, at);
            int64_t label = 0;
            slicefill_label_read(voxel_at(labels, at), labels->type, &label);
            if (label != 0 && label != owner) {
                g_array_set_size(own_gaps, 0);
                for (guint n = 0; n < shown->gaps->len; n++)
                    if (g_array_index(shown->gaps, slicefill_gap, n).label == label)
                        g_array_append_val(own_gaps, g_array_index(shown->gaps, slicefill_gap, n));
                owner = label;
            }
            part->labels[patch_index(part, u, v)] = label;
            part->inks[patch_index(part, u, v)] = label != 0 ? ink_of(own_gaps, at) : INK_NONE;
        }
    }
}

typedef struct {
    ink kind;      /* INK_TRUE takes the voxels in gaps, as INK_FILLED does */
    int64_t label; /* 0 for all */
} pen;

static bool pen_takes(pen wanted, const patch *part, size_t index) {
    return part->inks[index] == (wanted.kind == INK_TRUE ? INK_FILLED : wanted.kind) &&
           (!wanted.label || part->labels[index] == wanted.label);
}

static void paint(cairo_t *cairo, const patch *part, pen wanted, double opacity) {
    for (int v = 0; v < part->size[1]; v++) {
        for (int u = 0; u < part->size[0]; u++) {
            const int start = u;
            while (pen_takes(wanted, part, patch_index(part, u, v)))
                u++;
            if (u > start)
                cairo_rectangle(cairo, start, v, u - start, 1);
        }
    }
    set_ink(cairo, wanted.kind, opacity);
    cairo_fill(cairo);
}

static void outline(cairo_t *cairo, const patch *part, pen wanted, double width, double opacity) {
    for (int v = 0; v <= part->size[1]; v++) {
        for (int u = 0; u <= part->size[0]; u++) {
            const size_t here = patch_index(part, u, v);
            for (int down = 0; down < 2; down++) {
                const size_t before = patch_index(part, u - down, v - !down);
                if (part->labels[here] != part->labels[before] &&
                    (pen_takes(wanted, part, here) || pen_takes(wanted, part, before))) {
                    cairo_move_to(cairo, u, v);
                    cairo_rel_line_to(cairo, !down, down);
                }
            }
        }
    }
    cairo_save(cairo);
    cairo_identity_matrix(cairo); /* the width is in pixels */
    cairo_set_line_width(cairo, width);
    cairo_set_line_cap(cairo, CAIRO_LINE_CAP_SQUARE);
    set_ink(cairo, wanted.kind, opacity);
    cairo_stroke(cairo);
    cairo_restore(cairo);
}

static void draw_contours(cairo_t *cairo, const scene *shown, const scene_view *view, patch *part) {
    read_labels(part, shown, view, &shown->labels);
    for (ink kind = INK_FILLED; kind >= INK_DRAWN; kind--) {
        const pen stressed = {kind, view->focus};
        if (view->focus && !shown->truth)
            outline(cairo, part, (pen){kind, 0}, 1, 0.35);
        paint(cairo, part, stressed, !view->is_side ? 0.1 : kind == INK_DRAWN ? 0.7 : 0.22);
        outline(cairo, part, stressed, view->focus ? 2 : 1, 1);
    }
    if (shown->truth) {
        read_labels(part, shown, view, shown->truth);
        outline(cairo, part, (pen){INK_TRUE, view->focus}, 1.2, 1);
    }
}

void scene_draw(cairo_t *cairo, const scene *shown, const scene_view *view,
                cairo_rectangle_t tile) {
    patch part;
    scene_picture_axes(shown, view->axis, part.axes);
    double step[2], shift[2];
    for (int n = 0; n < 2; n++) {
        const int axis = part.axes[n];
        step[n] = picture_step(shown->grid, axis) * view->scale;
        const double reach = (n ? tile.height : tile.width) / 2 / fabs(step[n]) + 1;
        part.low[n] = (int)fmax(view->centre[axis] - reach, 0);
        part.size[n] = (int)fmin(view->centre[axis] + reach + 1, (double)shown->grid->size[axis]) -
                       part.low[n];
        shift[n] = part.low[n] - view->centre[axis];
    }
    const size_t count = (size_t)(part.size[0] + 2) * (part.size[1] + 2);
    part.labels = g_new0(int64_t, count);
    part.inks = g_new0(uint8_t, count);

    cairo_save(cairo);
    cairo_rectangle(cairo, tile.x, tile.y, tile.width, tile.height);
    cairo_clip(cairo);
    cairo_set_source_rgb(cairo, 0, 0, 0);
    cairo_paint(cairo);
    cairo_translate(cairo, tile.x + tile.width / 2, tile.y + tile.height / 2);
    cairo_scale(cairo, step[0], step[1]);
    cairo_translate(cairo, shift[0], shift[1]);
    draw_image(cairo, shown, view, &part);
    draw_contours(cairo, shown, view, &part);
    cairo_restore(cairo);
    g_free(part.labels);
    g_free(part.inks);
}

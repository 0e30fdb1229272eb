#include "pictures/sheet.h"

#include "pictures/canvas.h"

/* Pixels. */
enum { WIDTH = 1320, MARGIN = 16, SPACE = 8, LINE = 30, MOST_SLICES = 5 };

struct sheet {
    cairo_t *cairo; /* records the drawing, since the height is not known until the end */
    double bottom;
};

sheet *sheet_new(const char *title, bool shows_truth) {
    static const char *const meanings[] = {
        [INK_DRAWN] = "drawn", [INK_FILLED] = "filled", [INK_TRUE] = "true"};
    cairo_t *cairo = canvas_new(cairo_recording_surface_create(CAIRO_CONTENT_COLOR_ALPHA, NULL));

    const int inks = shows_truth ? INK_TRUE : INK_FILLED, key_width = 96;
    const double baseline = MARGIN + 18, key = WIDTH - MARGIN - inks * key_width;
    for (int kind = INK_DRAWN; kind <= inks; kind++) {
        const double x = key + (kind - INK_DRAWN) * key_width + SPACE;
        set_ink(cairo, kind, 1);
        cairo_rectangle(cairo, x, baseline - 7, 22, 4);
        cairo_fill(cairo);
        canvas_write(cairo, x + 28, baseline, 15, meanings[kind]);
    }
    cairo_rectangle(cairo, 0, 0, key, 2 * LINE);
    cairo_clip(cairo);
    cairo_set_source_rgb(cairo, 1, 1, 1);
    canvas_write(cairo, MARGIN, baseline, 19, title);
    cairo_reset_clip(cairo);

    sheet *page = g_new(sheet, 1);
    *page = (sheet){cairo, baseline + SPACE};
    return page;
}

void sheet_add_heading(sheet *page, const char *text) {
    canvas_set_grey(page->cairo);
    canvas_write(page->cairo, MARGIN, page->bottom + LINE - SPACE, 15, text);
    page->bottom += LINE;
}

/* Millimetres across and down that show a box with some of its surroundings. */
static void field_of_view(const scene *shown, voxel_box box, int axis, double mm[2]) {
    int axes[2];
    scene_picture_axes(shown, axis, axes);
    for (int n = 0; n < 2; n++) {
        const int voxels = box.high[axes[n]] - box.low[axes[n]] + 1;
        mm[n] = (voxels * 1.12 + 6) * grid_spacing(shown->grid, axes[n]);
    }
}

/* Zooms the view to show `box`, and names the slice in a corner. */
static void draw_tile(sheet *page, const scene *shown, scene_view view, voxel_box box,
                      cairo_rectangle_t tile) {
    double mm[2];
    field_of_view(shown, box, view.axis, mm);
    view.scale = fmin(tile.width / mm[0], tile.height / mm[1]);
    scene_draw(page->cairo, shown, &view, tile);
    g_autofree char *name = g_strdup_printf("%c %d", "xyz"[view.axis], view.slice);
    for (int lit = 0; lit < 2; lit++) { /* over its own shadow */
        cairo_set_source_rgb(page->cairo, lit, lit, lit);
        canvas_write(page->cairo, tile.x + 7 - lit, tile.y + 18 - lit, 13, name);
    }
}

/* The first of `count` tiles that share a row, as tall as suits a field of view. */
static cairo_rectangle_t start_row(sheet *page, int count, const double mm[2]) {
    const int width = (WIDTH - 2 * MARGIN + SPACE) / count - SPACE;
    const double height = rint(CLAMP(width * mm[1] / mm[0], 190, MIN(1.3 * width, 440)));
    const cairo_rectangle_t first = {MARGIN, page->bottom, width, height};
    page->bottom += height + SPACE;
    return first;
}

typedef struct {
    int64_t label; /* 0 for all */
    int axis;
    int64_t *counts;
} slice_census;

static void count_run(void *user, voxel_run run) {
    const slice_census *census = user;
    for (int n = 0; n < run.length && (!census->label || run.label == census->label); n++)
        census->counts[run.start[census->axis] + (census->axis ? 0 : n)]++;
}

/* The slice along `axis` that holds most of a label. The middle of its box may hold none. */
static int fullest_slice(const scene *shown, int64_t label, int axis) {
    const slicefill_volume *labels = shown->truth ? shown->truth : &shown->labels;
    g_autofree int64_t *counts = g_new0(int64_t, labels->size[axis]);
    voxels_each_run(labels, count_run, &(slice_census){label, axis, counts});
    int fullest = (int)labels->size[axis] / 2;
    for (int slice = 0; slice < labels->size[axis]; slice++)
        if (counts[slice] > counts[fullest])
            fullest = slice;
    return fullest;
}

static void draw_side(sheet *page, const scene *shown, slicefill_gap gap, scene_view near,
                      cairo_rectangle_t tile) {
    const voxel_box box = voxels_find(shown->truth ? shown->truth : &shown->labels, gap.label);
    scene_view view = scene_view_of(shown, box);
    int axes[2];
    scene_picture_axes(shown, gap.axis, axes);
    view.axis = axes[1];
    view.slice = fullest_slice(shown, gap.label, view.axis);
    view.focus = near.focus;
    view.black = near.black;
    view.white = near.white;
    view.is_side = true;
    draw_tile(page, shown, view, box, tile);
}

void sheet_add_gap(sheet *page, const scene *shown, slicefill_gap gap, voxel_box box,
                   bool with_side) {
    const int length = gap.high - gap.low, count = MIN(length + 1, MOST_SLICES);
    double mm[2];
    field_of_view(shown, box, gap.axis, mm);
    cairo_rectangle_t tile = start_row(page, count + with_side, mm);
    scene_view view = scene_view_of(shown, box);
    view.axis = gap.axis;
    view.focus = gap.label;
    for (int n = 0; n < count; n++) {
        view.slice = gap.low + (int)lround((double)n * length / (count - 1));
        draw_tile(page, shown, view, box, tile);
        tile.x += tile.width + SPACE;
    }
    if (with_side)
        draw_side(page, shown, gap, view, tile);
}

void sheet_add_overview(sheet *page, const scene *shown, slicefill_gap gap) {
    voxel_box box = voxels_find(&shown->labels, 0);
    for (int axis = 0; axis < 3 && box.low[axis] > box.high[axis]; axis++) {
        box.low[axis] = 0;
        box.high[axis] = (int)shown->grid->size[axis] - 1;
    }
    int across[2];
    scene_picture_axes(shown, gap.axis, across);
    const int axes[] = {gap.axis, across[1], across[0]};
    double mm[2];
    field_of_view(shown, box, axes[1], mm);
    mm[1] = fmax(mm[1], 0.75 * mm[0]);
    cairo_rectangle_t tile = start_row(page, 3, mm);
    scene_view view = scene_view_of(shown, box);
    for (int n = 0; n < 3; n++) {
        view.axis = axes[n];
        view.is_side = n > 0;
        view.slice = n == 0 && gap.label ? (gap.low + gap.high) / 2
                                         : fullest_slice(shown, gap.label, view.axis);
        draw_tile(page, shown, view, box, tile);
        tile.x += tile.width + SPACE;
    }
}

GBytes *sheet_to_png(const sheet *page) {
    cairo_surface_t *surface =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, WIDTH, (int)page->bottom + MARGIN - SPACE);
    cairo_t *cairo = cairo_create(surface);
    cairo_set_source_surface(cairo, cairo_get_target(page->cairo), 0, 0);
    cairo_paint(cairo);
    cairo_destroy(cairo);
    GBytes *png = canvas_to_png(surface);
    cairo_surface_destroy(surface);
    return png;
}

void sheet_free(sheet *page) {
    cairo_destroy(page->cairo);
    g_free(page);
}

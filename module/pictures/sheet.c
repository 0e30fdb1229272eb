#include "pictures/sheet.h"

#include "pictures/canvas.h"

/* Pixels. */
enum { WIDTH = 1320, MARGIN = 16, SPACE = 8, LINE = 30, SMALL_TILES_IN_ROW = 8 };

struct sheet {
    cairo_t *cairo; /* records the drawing, since the height is not known until the end */
    double bottom;
    cairo_rectangle_t small_tile; /* the latest */
};

sheet *sheet_new(const char *title, bool shows_truth) {
    static const char *const meanings[] = {
        [INK_DRAWN] = "drawn", [INK_FILLED] = "filled", [INK_TRUE] = "true"};
    cairo_t *cairo = canvas_new(cairo_recording_surface_create(CAIRO_CONTENT_COLOR_ALPHA, NULL));

    const int inks = shows_truth ? 3 : 2, key_width = 96;
    const double baseline = MARGIN + 18, key = WIDTH - MARGIN - inks * key_width;
    for (int kind = INK_DRAWN; kind < inks; kind++) {
        const double x = key + kind * key_width + SPACE;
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
    *page = (sheet){cairo, .bottom = baseline + SPACE};
    return page;
}

void sheet_add_heading(sheet *page, const char *text) {
    canvas_set_grey(page->cairo);
    canvas_write(page->cairo, MARGIN, page->bottom + LINE - SPACE, 15, text);
    page->bottom += LINE;
}

static void write_on_tile(sheet *page, cairo_rectangle_t tile, double baseline, const char *text) {
    cairo_rectangle(page->cairo, tile.x, tile.y, tile.width, tile.height);
    cairo_clip(page->cairo);
    for (int lit = 0; lit < 2; lit++) { /* over its own shadow */
        cairo_set_source_rgb(page->cairo, lit, lit, lit);
        canvas_write(page->cairo, tile.x + 7 - lit, tile.y + baseline - lit, 13, text);
    }
    cairo_reset_clip(page->cairo);
}

/* Zooms the view to show `box`, and names the slice in a corner. */
static void draw_tile(sheet *page, const scene *shown, scene_view view, voxel_box box,
                      cairo_rectangle_t tile) {
    double mm[2];
    section_field_of_view(shown->grid, view.axis, box, mm);
    view.scale = fmin(tile.width / mm[0], tile.height / mm[1]);
    scene_draw(page->cairo, shown, &view, tile);
    g_autofree char *name = g_strdup_printf("%c %d", "xyz"[view.axis], view.slice);
    write_on_tile(page, tile, 18, name);
}

/* The first of `count` tiles that share a row, as tall as suits a field of view. */
static cairo_rectangle_t start_row(sheet *page, int count, const double mm[2]) {
    const int width = (WIDTH - 2 * MARGIN + SPACE) / count - SPACE;
    const double height = rint(CLAMP(width * mm[1] / mm[0], 190, MIN(1.3 * width, 440)));
    const cairo_rectangle_t first = {MARGIN, page->bottom, width, height};
    page->bottom += height + SPACE;
    return first;
}

/* The view of a whole shape in which its slices along `axis` are seen edge on. */
static scene_view side_view(const scene *shown, const label_shape *shape, int axis) {
    scene_view view = scene_view_of(shown, shape->box);
    int axes[2];
    section_picture_axes(shown->grid, axis, axes);
    view.axis = axes[1];
    view.slice = shape_fullest_slice(shape, view.axis);
    view.focus = shape->label;
    view.is_side = true;
    return view;
}

void sheet_add_span(sheet *page, const scene *shown, const slice_span *span, bool with_side) {
    int slices[MOST_SAMPLED_SLICES];
    const int count = span_sample(span, slices);
    double mm[2];
    section_field_of_view(shown->grid, span->axis, span->box, mm);
    cairo_rectangle_t tile = start_row(page, count + with_side, mm);
    scene_view view = scene_view_of(shown, span->box);
    view.axis = span->axis;
    view.focus = span->label;
    view.mark = span->has_mark ? span->mark : NULL;
    for (int n = 0; n < count; n++) {
        view.slice = slices[n];
        draw_tile(page, shown, view, span->box, tile);
        tile.x += tile.width + SPACE;
    }
    if (with_side) {
        const label_shape *shape =
            label_runs_find(shown->truth ? shown->truth : shown->filled, shown->frame, span->label);
        scene_view side = side_view(shown, shape, span->axis);
        side.greys = view.greys;
        draw_tile(page, shown, side, shape->box, tile);
    }
}

void sheet_add_overview(sheet *page, const scene *shown, const slice_span *span) {
    voxel_box box = VOXEL_BOX_EMPTY;
    const label_shape *crossed = label_runs_find(shown->filled, shown->frame, span->label);
    for (guint n = 0; n < shown->filled->count; n++) {
        const label_shape *shape = &shown->filled->shapes[n];
        if (!scene_shows(shown, shape))
            continue;
        voxel_box_join(&box, shape->box);
        if (!crossed || (!span->label && shape->runs->len > crossed->runs->len))
            crossed = shape;
    }
    const int64_t *size = shown->grid->size;
    if (!crossed)
        box = (voxel_box){{0, 0, 0}, {(int)size[0] - 1, (int)size[1] - 1, (int)size[2] - 1}};
    int across[2];
    section_picture_axes(shown->grid, span->axis, across);
    const int axes[] = {span->axis, across[1], across[0]};
    double mm[2];
    section_field_of_view(shown->grid, axes[1], box, mm);
    mm[1] = fmax(mm[1], 0.75 * mm[0]);
    cairo_rectangle_t tile = start_row(page, 3, mm);
    scene_view view = scene_view_of(shown, box);
    if (shown->image)
        view.greys = greys_across(shown->image, box);
    for (int n = 0; n < 3; n++) {
        view.axis = axes[n];
        view.is_side = n > 0;
        view.slice = n == 0 && span->label ? (span->low + span->high) / 2
                     : crossed             ? shape_fullest_slice(crossed, view.axis)
                                           : (int)size[view.axis] / 2;
        draw_tile(page, shown, view, box, tile);
        tile.x += tile.width + SPACE;
    }
}

void sheet_add_side(sheet *page, const scene *shown, const label_shape *shape, int axis,
                    const char *name) {
    cairo_rectangle_t *tile = &page->small_tile;
    tile->x += tile->width + SPACE;
    if (tile->y + tile->height + SPACE != page->bottom || tile->x + tile->width > WIDTH)
        *tile = start_row(page, SMALL_TILES_IN_ROW, (double[]){1, 1});
    scene_view view = side_view(shown, shape, axis);
    view.is_alone = true;
    draw_tile(page, shown, view, shape->box, *tile);
    write_on_tile(page, *tile, tile->height - 7, name);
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

#include "pictures/scene.h"

void set_ink(cairo_t *cairo, ink kind, double opacity) {
    /* Told apart with any common kind of colour blindness. The pages' style has the same. */
    static const double colours[][3] = {
        [INK_DRAWN] = {1, 0.72, 0.1}, [INK_FILLED] = {0.15, 0.8, 1}, [INK_TRUE] = {1, 0.25, 0.55}};
    cairo_set_source_rgba(cairo, colours[kind][0], colours[kind][1], colours[kind][2], opacity);
}

scene_view scene_view_of(const scene *shown, voxel_box box) {
    scene_view view = {0};
    for (int axis = 0; axis < 3; axis++)
        view.centre[axis] = (box.low[axis] + box.high[axis] + 1) / 2.0;
    if (shown->image)
        view.greys = greys_near(shown->image, box);
    return view;
}

static void draw_image(cairo_t *cairo, const scene *shown, const scene_view *view,
                       const section *cut) {
    cairo_rectangle(cairo, cut->low[0], cut->low[1], cut->size[0], cut->size[1]);
    if (!shown->image) {
        cairo_set_source_rgb(cairo, 0.14, 0.14, 0.14);
        cairo_fill(cairo);
        return;
    }
    int size[2];
    g_autofree uint8_t *levels = greys_of_section(shown->image, cut, view->greys, 1, size);
    cairo_surface_t *grey = cairo_image_surface_create(CAIRO_FORMAT_RGB24, size[0], size[1]);
    unsigned char *rows = cairo_image_surface_get_data(grey);
    for (int v = 0; rows && v < size[1]; v++) {
        uint32_t *row = (uint32_t *)(rows + (size_t)v * cairo_image_surface_get_stride(grey));
        for (int u = 0; u < size[0]; u++)
            row[u] = 0x010101U * levels[(size_t)v * size[0] + u];
    }
    cairo_surface_mark_dirty(grey);
    cairo_set_source_surface(cairo, grey, cut->low[0], cut->low[1]);
    cairo_pattern_set_extend(cairo_get_source(cairo), CAIRO_EXTEND_PAD);
    cairo_fill(cairo);
    cairo_surface_destroy(grey);
}

typedef struct {
    ink kind;
    double wash;           /* the opacity inside */
    double width, opacity; /* of the line; pixels */
} pen;

/* Takes over the corners. Returns whether there were any. */
static bool draw_outline(cairo_t *cairo, GArray *taken, pen own) {
    g_autoptr(GArray) corners = taken;
    if (!corners->len)
        return false;
    for (guint n = 0; n < corners->len; n++) {
        const outline_corner *corner = &g_array_index(corners, outline_corner, n);
        if (corner->is_first) {
            cairo_close_path(cairo);
            cairo_new_sub_path(cairo);
        }
        cairo_line_to(cairo, corner->at[0], corner->at[1]);
    }
    cairo_close_path(cairo);
    set_ink(cairo, own.kind, own.wash);
    cairo_fill_preserve(cairo);
    cairo_save(cairo);
    cairo_identity_matrix(cairo);
    cairo_set_line_width(cairo, own.width);
    set_ink(cairo, own.kind, own.opacity);
    cairo_stroke(cairo);
    cairo_restore(cairo);
    return true;
}

static void draw_shape(cairo_t *cairo, const scene *shown, const scene_view *view,
                       const section *cut, const label_shape *shape, bool is_faint) {
    const label_shape *drawn = label_runs_find(shown->drawn, shape->frame, shape->label);
    const bool is_painted = view->is_side && !is_faint;
    pen own = {INK_FILLED, view->focus && !is_faint ? 0.1 : 0, view->focus && !is_faint ? 2 : 1,
               is_faint ? 0.35 : 1};
    const bool has_generated = draw_outline(cairo, section_outline(cut, shape, drawn, false),
                                            is_painted ? (pen){INK_FILLED, 0.25, 1, 0.8} : own);
    own.kind = INK_DRAWN;
    draw_outline(cairo, section_outline(cut, shape, drawn, true),
                 is_painted ? (pen){INK_DRAWN, has_generated ? 0.7 : 0.2, 1, 0.8} : own);
}

static void draw_contours(cairo_t *cairo, const scene *shown, const scene_view *view,
                          const section *cut) {
    const label_shape *focus = label_runs_find(shown->filled, shown->frame, view->focus);
    for (guint n = 0; n < shown->filled->count && !shown->truth && !view->is_alone; n++) {
        const label_shape *shape = &shown->filled->shapes[n];
        if (shape != focus && scene_shows(shown, shape))
            draw_shape(cairo, shown, view, cut, shape, focus != NULL);
    }
    if (focus)
        draw_shape(cairo, shown, view, cut, focus, false);
    if (!shown->truth)
        return;
    const label_shape *truth = label_runs_find(shown->truth, shown->frame, view->focus),
                      *drawn = label_runs_find(shown->drawn, shown->frame, view->focus);
    draw_outline(cairo, section_outline(cut, truth, view->is_side ? NULL : drawn, false),
                 (pen){INK_TRUE, 0, 1.2, 1});
}

static void draw_ring(cairo_t *cairo, const section *cut, const int at[3]) {
    double x = at[cut->axes[0]] + 0.5, y = at[cut->axes[1]] + 0.5;
    cairo_user_to_device(cairo, &x, &y);
    cairo_identity_matrix(cairo);
    cairo_arc(cairo, x, y, 14, 0, 2 * G_PI);
    cairo_set_source_rgb(cairo, 1, 1, 1);
    cairo_set_line_width(cairo, 1.5);
    cairo_stroke(cairo);
}

void scene_draw(cairo_t *cairo, const scene *shown, const scene_view *view,
                cairo_rectangle_t tile) {
    const double mm[2] = {tile.width / view->scale, tile.height / view->scale};
    const section cut = section_of(shown->grid, view->axis, view->slice,
                                   section_reach(shown->grid, view->axis, view->centre, mm));
    cairo_save(cairo);
    cairo_rectangle(cairo, tile.x, tile.y, tile.width, tile.height);
    cairo_clip(cairo);
    cairo_set_source_rgb(cairo, 0, 0, 0);
    cairo_paint(cairo);
    cairo_translate(cairo, tile.x + tile.width / 2, tile.y + tile.height / 2);
    cairo_scale(cairo, section_step(shown->grid, cut.axes[0]) * view->scale,
                section_step(shown->grid, cut.axes[1]) * view->scale);
    cairo_translate(cairo, -view->centre[cut.axes[0]], -view->centre[cut.axes[1]]);
    draw_image(cairo, shown, view, &cut);
    draw_contours(cairo, shown, view, &cut);
    if (view->mark && view->mark[view->axis] == view->slice)
        draw_ring(cairo, &cut, view->mark);
    cairo_restore(cairo);
}

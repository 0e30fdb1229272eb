#include "fill/fill_preview.h"

#include "pictures/sheet.h"

enum { MOST_SIDE_VIEWS = 128 };

static void show_frame(scene *shown, const review *own, int frame) {
    shown->frame = frame;
    shown->image = study_image(own->pair, frame);
}

/* Returns the heading of the place to look at first, or NULL if there is none. */
static char *choose_span(const review *own, slice_span *span, int *frame) {
    const volume_file *labels = own->pair->labels;
    for (guint n = 0; n < own->findings->len; n++) {
        const finding *found = &g_array_index(own->findings, finding, n);
        if (review_span_of(own, found, span)) {
            *frame = found->frame;
            return finding_text(found, labels, &command_line_wording);
        }
    }
    *span = (slice_span){.axis = 2};
    if (!own->stretches->len)
        return NULL;
    const stretch *worst = &g_array_index(own->stretches, stretch, 0);
    *span = worst->span;
    *frame = worst->frame;
    g_autofree char *name = structure_name(own->pair->labels, worst->frame, span->label);
    return g_strdup_printf("The %s gap, in %s", worst->doubt > 0 ? "most doubtful" : "largest",
                           name);
}

/* Three views miss most structures, so each also has one of its own. */
static void add_side_views(sheet *page, scene shown, const review *own, int axis) {
    const guint count = own->filled->count;
    g_autofree char *some = g_strdup_printf("The first %d of %u structures, each from the side",
                                            MOST_SIDE_VIEWS, count);
    sheet_add_heading(page, count > MOST_SIDE_VIEWS ? some : "Each structure, from the side");
    for (guint n = 0; n < MIN(count, MOST_SIDE_VIEWS); n++) {
        const label_shape *shape = &own->filled->shapes[n];
        g_autofree char *name = structure_name(own->pair->labels, shape->frame, shape->label);
        show_frame(&shown, own, shape->frame);
        sheet_add_side(page, &shown, shape, axis, name);
    }
}

GBytes *fill_preview(const review *own) {
    const volume_file *labels = own->pair->labels;
    g_autofree char *file = g_path_get_basename(labels->path);
    g_autofree char *title = own->stretches->len
                                 ? g_strdup_printf("%s, filled with %s", file, own->method)
                                 : g_strdup_printf("%s: nothing was filled", file);
    g_autoptr(sheet) page = sheet_new(title, false);
    slice_span span;
    int frame = 0;
    g_autofree char *heading = choose_span(own, &span, &frame);
    scene shown = {&labels->grid, .filled = own->filled, .drawn = own->drawn,
                   .is_layered = labels->is_layered};
    show_frame(&shown, own, frame);
    if (heading) {
        sheet_add_heading(page, heading);
        sheet_add_span(page, &shown, &span, false);
    }
    sheet_add_heading(page, "All structures, in a slice and from two sides");
    sheet_add_overview(page, &shown, &span);
    if (own->filled->count > 1)
        add_side_views(page, shown, own, span.axis);
    return sheet_to_png(page);
}

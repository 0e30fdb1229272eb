#include "fill/fill_preview.h"

#include "pictures/sheet.h"

enum { MOST_SIDE_VIEWS = 128 };

static void show_frame(scene *shown, const review *own, int frame) {
    shown->frame = frame;
    shown->image = study_image(own->pair, frame);
}

static void add_gravest_finding(sheet *page, scene shown, const review *own) {
    for (guint n = 0; n < own->findings->len; n++) {
        const finding *found = &g_array_index(own->findings, finding, n);
        slice_span span;
        if (!review_span_of(own, found, &span))
            continue;
        g_autofree char *text = finding_text(found, own->pair->labels, &command_line_wording);
        show_frame(&shown, own, found->frame);
        sheet_add_heading(page, text);
        sheet_add_span(page, &shown, &span, false);
        return;
    }
}

static void add_gap(sheet *page, const scene *shown, const review *own, const stretch *worst) {
    g_autofree char *name = structure_name(own->pair->labels, worst->frame, worst->span.label);
    g_autofree char *heading =
        g_strdup_printf("The %s gap, in %s", worst->doubt > 0 ? "most doubtful" : "largest", name);
    sheet_add_heading(page, heading);
    sheet_add_span(page, shown, &worst->span, false);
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
    const stretch *worst = own->stretches->len ? &g_array_index(own->stretches, stretch, 0) : NULL;
    const slice_span span = worst ? worst->span : (slice_span){.axis = 2};
    scene shown = {&labels->grid, .filled = own->filled, .drawn = own->drawn,
                   .is_layered = labels->is_layered};
    show_frame(&shown, own, worst ? worst->frame : 0);
    add_gravest_finding(page, shown, own);
    if (worst)
        add_gap(page, &shown, own, worst);
    sheet_add_heading(page, "All structures, in a slice and from two sides");
    sheet_add_overview(page, &shown, &span);
    if (own->filled->count > 1)
        add_side_views(page, shown, own, span.axis);
    return sheet_to_png(page);
}

#include "surface/surface_preview.h"

#include "pictures/canvas.h"
#include "support/threads.h"
#include "surface/raster.h"

/* Pixels. */
enum { MARGIN = 16, SPACE = 8, LINE = 24, TOP = 46, SMALL = 380, LARGE = 2 * SMALL + SPACE };
enum { WIDTH = 2 * MARGIN + LARGE + SPACE + SMALL };
enum { VIEWS = 3, KEY_COLUMNS = 3, MOST_IN_KEY = 24 };

static const struct {
    const char *name, *letters; /* for the picture's left, right, top and bottom */
    int x, y;
    camera view;
} tiles[VIEWS] = {
    {"From the front", "RLSI", MARGIN, TOP, {{{1, 0, 0}, {0, 0, -1}, {0, 1, 0}}, .size = LARGE}},
    {"From the right",
     "PASI",
     MARGIN + LARGE + SPACE,
     TOP,
     {{{0, -1, 0}, {0, 0, -1}, {1, 0, 0}}, .size = SMALL}},
    {"From below",
     "RLAP",
     MARGIN + LARGE + SPACE,
     TOP + SMALL + SPACE,
     {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, .size = SMALL}}};

typedef struct {
    GArray *parts; /* of shown_part */
    camera views[VIEWS];
    cairo_surface_t *pictures[VIEWS];
} drawing;

static bool is_centred_in(const camera *inner, const camera *outer) {
    bool is_within = true;
    for (int axis = 0; axis < 3; axis++) {
        const float centre = (inner->low[axis] + inner->high[axis]) / 2;
        is_within &= centre > outer->low[axis] && centre < outer->high[axis];
    }
    return is_within;
}

static double millilitres_in(const camera *box) {
    const float *low = box->low, *high = box->high;
    return (high[0] - low[0]) * (high[1] - low[1]) * (high[2] - low[2]) / 1000;
}

/* A structure round a much smaller one, as a liver is round its vessels, is drawn as glass.
 * It must outweigh all smaller ones together, which the parts of an atlas do not, and take up some
 * of its box, which a tree does not. */
static GArray *parts_to_show(const surface *surfaces, guint count) {
    g_autofree camera *boxes = g_new(camera, count + 1);
    for (guint n = 0; n < count; n++) {
        boxes[n] = tiles->view;
        camera_fit(&boxes[n], &(shown_part){.part = &surfaces[n].part}, surfaces[n].pieces > 0);
    }
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(shown_part));
    for (guint n = 0; n < count; n++) {
        shown_part shown = {.part = &surfaces[n].part};
        double smaller = 0; /* mL */
        for (guint other = 0; other < count; other++) {
            if (!surfaces[other].pieces || surfaces[other].millilitres >= surfaces[n].millilitres)
                continue;
            smaller += surfaces[other].millilitres;
            shown.is_glass |= surfaces[n].millilitres > 5 * surfaces[other].millilitres &&
                              is_centred_in(&boxes[other], &boxes[n]);
        }
        shown.is_glass &= surfaces[n].millilitres > MAX(smaller, millilitres_in(&boxes[n]) / 12);
        g_array_append_vals(parts, &shown, surfaces[n].pieces > 0);
    }
    return parts;
}

static void draw_view(void *shared, int index) {
    drawing *job = shared;
    const shown_part *parts = (const shown_part *)job->parts->data;
    job->views[index] = tiles[index].view;
    camera_fit(&job->views[index], parts, (int)job->parts->len);
    job->pictures[index] = raster_draw(&job->views[index], parts, (int)job->parts->len);
}

static void draw_scale_bar(cairo_t *cairo, const camera *view) {
    const double longest = view->size / 4.0 / view->scale, decade = pow(10, floor(log10(longest)));
    const double mm = decade * (longest >= 5 * decade ? 5 : longest >= 2 * decade ? 2 : 1);
    g_autofree char *length = g_strdup_printf("%g mm", mm);
    cairo_rectangle(cairo, SPACE, view->size - SPACE - 2, rint(mm * view->scale), 2);
    cairo_fill(cairo);
    canvas_write(cairo, SPACE, view->size - 2 * SPACE, 13, length);
}

static void draw_tile(cairo_t *cairo, const drawing *job, int index) {
    const double size = job->views[index].size, middle = size / 2;
    const double places[4][2] = {
        {6, middle + 5}, {size - 16, middle + 5}, {middle - 4, 18}, {middle - 3, size - 7}};
    cairo_save(cairo);
    cairo_translate(cairo, tiles[index].x, tiles[index].y);
    cairo_set_source_surface(cairo, job->pictures[index], 0, 0);
    cairo_paint(cairo);
    canvas_set_grey(cairo);
    canvas_write(cairo, SPACE, 18, 13, tiles[index].name);
    for (int side = 0; side < 4; side++)
        canvas_write(cairo, places[side][0], places[side][1], 14,
                     (char[]){tiles[index].letters[side], '\0'});
    draw_scale_bar(cairo, &job->views[index]);
    cairo_restore(cairo);
}

static void draw_key(cairo_t *cairo, const GArray *surfaces) {
    const int width = (WIDTH - 2 * MARGIN) / KEY_COLUMNS;
    for (int n = 0; n < MIN((int)surfaces->len, MOST_IN_KEY); n++) {
        const surface *made = &g_array_index(surfaces, surface, n);
        const int x = MARGIN + n % KEY_COLUMNS * width,
                  y = TOP + LARGE + (n / KEY_COLUMNS + 1) * LINE;
        const bool is_rest = n == MOST_IN_KEY - 1 && surfaces->len > MOST_IN_KEY;
        g_autofree char *amount = surface_describe_amount(made);
        g_autofree char *text = is_rest ? g_strdup_printf("and %u more", surfaces->len - n)
                                        : g_strdup_printf("%s: %s", made->part.name, amount);
        cairo_save(cairo);
        cairo_rectangle(cairo, x, y - LINE, width - SPACE, 2 * LINE);
        cairo_clip(cairo);
        const double *colour = made->part.colour;
        cairo_set_source_rgba(cairo, colour[0], colour[1], colour[2], !is_rest);
        cairo_rectangle(cairo, x, y - 12, 14, 14);
        cairo_fill(cairo);
        canvas_set_grey(cairo);
        canvas_write(cairo, x + 22, y, 15, text);
        cairo_restore(cairo);
    }
}

void surface_preview_add(output_set *outputs, const char *path, const GArray *surfaces,
                         const char *source, const char *caution, int threads) {
    if (!path)
        return;
    g_autoptr(GArray) parts = parts_to_show((const surface *)surfaces->data, surfaces->len);
    drawing job = {.parts = parts};
    threads_run(threads, VIEWS, draw_view, &job);

    const int key_rows = (MIN((int)surfaces->len, MOST_IN_KEY) + KEY_COLUMNS - 1) / KEY_COLUMNS;
    const int bottom = TOP + LARGE + (key_rows + (caution != NULL)) * LINE;
    cairo_t *cairo =
        canvas_new(cairo_image_surface_create(CAIRO_FORMAT_RGB24, WIDTH, bottom + MARGIN));
    cairo_set_source_rgb(cairo, 1, 1, 1);
    g_autofree char *title = g_path_get_basename(source);
    canvas_write(cairo, MARGIN, MARGIN + 18, 19, title);
    for (int n = 0; n < VIEWS; n++) {
        draw_tile(cairo, &job, n);
        cairo_surface_destroy(job.pictures[n]);
    }
    draw_key(cairo, surfaces);
    canvas_set_grey(cairo);
    canvas_write(cairo, MARGIN, bottom, 13, caution ? caution : "");
    g_autoptr(GBytes) png = canvas_to_png(cairo_get_target(cairo));
    cairo_destroy(cairo);
    outputs_add(outputs, path, png, NULL);
}

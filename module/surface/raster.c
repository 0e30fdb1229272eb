#include "surface/raster.h"

#include <math.h>

enum { SAMPLES = 2 }; /* along each side of a pixel */

typedef struct {
    float x, y;     /* samples */
    float nearness; /* 1 to 2 within the bounds, which leaves 0 for the background */
    float light;
} corner;

typedef struct {
    float nearness;
    uint16_t part;
    uint16_t light; /* 256 shows the part's own colour */
} sample;

typedef struct {
    sample *samples;
    int size;
} layer;

void camera_fit(camera *view, const shown_part *parts, int count) {
    for (int axis = 0; axis < 3; axis++) {
        float low = count ? INFINITY : 0, high = count ? -INFINITY : 100;
        for (int n = 0; n < count; n++) {
            const triangle_mesh *mesh = &parts[n].part->mesh;
            for (int32_t point = 0; point < mesh->point_count; point++) {
                const float along = dot(mesh->points[point], view->axes[axis]);
                low = MIN(low, along);
                high = MAX(high, along);
            }
        }
        view->low[axis] = low;
        view->high[axis] = MAX(high, nextafterf(low, INFINITY));
    }
    view->scale =
        0.86F * (float)view->size / MAX(view->high[0] - view->low[0], view->high[1] - view->low[1]);
}

static corner project(const camera *view, const float point[3], const float normal[3],
                      bool is_glass) {
    static const float lamp[3] = {-0.35F, -0.5F, -0.79F}, gleam[3] = {-0.185F, -0.264F, -0.947F};
    float at[3], facing[3];
    for (int axis = 0; axis < 3; axis++) {
        at[axis] = dot(point, view->axes[axis]) - (view->low[axis] + view->high[axis]) / 2;
        facing[axis] = dot(normal, view->axes[axis]);
    }
    const float nearness = 1.5F - at[2] / (view->high[2] - view->low[2]);
    float shine = MAX(dot(facing, gleam), 0);
    for (int squarings = 0; squarings < 5; squarings++)
        shine *= shine;
    const float lit = 0.24F + 0.5F * MAX(dot(facing, lamp), 0) - 0.26F * facing[2] + 0.3F * shine;
    /* Glass shows most where it is seen edge on. Far branches are darker than near ones. */
    const float light = is_glass ? 0.13F + 0.55F * (1 + facing[2]) * (1 + facing[2])
                                 : lit * (0.2F + 0.44F * nearness);
    const float middle = (float)view->size / 2;
    return (corner){SAMPLES * (middle + at[0] * view->scale),
                    SAMPLES * (middle + at[1] * view->scale), nearness, 256 * CLAMP(light, 0, 2)};
}

/* Twice the area of a triangle; positive if it runs anticlockwise in the picture. */
static float turn(const corner *a, const corner *b, float x, float y) {
    return (b->x - x) * (a->y - y) - (a->x - x) * (b->y - y);
}

/* The samples whose centres lie from the least to the greatest of three positions. */
static void find_span(float a, float b, float c, int size, int span[2]) {
    span[0] = (int)CLAMP(MIN(MIN(a, b), c) + 0.5F, 0, (float)size);
    span[1] = (int)CLAMP(MAX(MAX(a, b), c) + 0.5F, 0, (float)size);
}

static void draw_triangle(layer onto, const corner *a, const corner *b, const corner *c, int part) {
    const float area = turn(a, b, c->x, c->y);
    if (!(area > 0))
        return;
    int columns[2], rows[2];
    find_span(a->x, b->x, c->x, onto.size, columns);
    find_span(a->y, b->y, c->y, onto.size, rows);
    for (int row = rows[0]; row < rows[1]; row++) {
        for (int column = columns[0]; column < columns[1]; column++) {
            const float x = (float)column + 0.5F, y = (float)row + 0.5F;
            const float u = turn(b, c, x, y), v = turn(c, a, x, y), w = turn(a, b, x, y);
            if (MIN(MIN(u, v), w) < 0)
                continue;
            const float share = 1 / (u + v + w + FLT_MIN);
            const float nearness = (u * a->nearness + v * b->nearness + w * c->nearness) * share;
            sample *seen = &onto.samples[row * onto.size + column];
            if (nearness > seen->nearness)
                *seen = (sample){nearness, part,
                                 (uint16_t)((u * a->light + v * b->light + w * c->light) * share)};
        }
    }
}

static void draw_part(layer onto, const camera *view, const shown_part *parts, int index) {
    const triangle_mesh *mesh = &parts[index].part->mesh;
    g_autofree corner *corners = g_new0(corner, mesh->point_count);
    for (int32_t n = 0; n < mesh->point_count; n++)
        corners[n] = project(view, mesh->points[n], mesh->normals[n], parts[index].is_glass);
    for (int32_t n = 0; n < mesh->triangle_count; n++) {
        const int32_t *own = mesh->triangles[n];
        draw_triangle(onto, &corners[own[0]], &corners[own[1]], &corners[own[2]], index);
    }
}

/* Light beyond a part's own colour turns white. */
static void add_colour(sample solid, sample glass, const shown_part *parts, float sum[3]) {
    if (solid.nearness == 0 && glass.nearness == 0)
        return;
    const float light = (float)solid.light / 256;
    const float cover = glass.nearness > solid.nearness ? MIN((float)glass.light / 256, 1) : 0;
    for (int channel = 0; channel < 3; channel++) {
        const float behind =
            MIN(light * (float)parts[solid.part].part->colour[channel] + MAX(light - 1, 0), 1);
        sum[channel] += behind + cover * ((float)parts[glass.part].part->colour[channel] - behind);
    }
}

static uint32_t pixel_at(const layer layers[2], const shown_part *parts, int column, int row) {
    float sum[3] = {0};
    for (int n = 0; n < SAMPLES * SAMPLES; n++) {
        const int at =
            (SAMPLES * row + n / SAMPLES) * layers->size + SAMPLES * column + n % SAMPLES;
        add_colour(layers[0].samples[at], layers[1].samples[at], parts, sum);
    }
    uint32_t pixel = 0;
    for (int channel = 0; channel < 3; channel++)
        pixel = pixel << 8 | (uint32_t)(sum[channel] * 255 / (SAMPLES * SAMPLES));
    return pixel;
}

cairo_surface_t *raster_draw(const camera *view, const shown_part *parts, int count) {
    const int size = SAMPLES * view->size;
    g_autofree sample *samples = g_new0(sample, 2 * (size_t)size * size);
    const layer layers[2] = {{samples, size}, {samples + size * size, size}}; /* solid, glass */
    for (int n = 0; n < count; n++)
        draw_part(layers[parts[n].is_glass], view, parts, n);
    cairo_surface_t *picture =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, view->size, view->size);
    unsigned char *rows = cairo_image_surface_get_data(picture);
    for (int row = 0; rows && row < view->size; row++) {
        uint32_t *pixels = (uint32_t *)(rows + row * cairo_image_surface_get_stride(picture));
        for (int column = 0; column < view->size; column++)
            pixels[column] = pixel_at(layers, parts, column, row);
    }
    cairo_surface_mark_dirty(picture);
    return picture;
}

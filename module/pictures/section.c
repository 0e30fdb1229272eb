#include "pictures/section.h"

void section_picture_axes(const voxel_grid *grid, int axis, int picture_axes[2]) {
    const int first = axis == 0 ? 1 : 0, second = axis == 2 ? 1 : 2;
    const bool is_turned =
        grid_leading_direction(grid, first) > grid_leading_direction(grid, second);
    picture_axes[is_turned] = first;
    picture_axes[!is_turned] = second;
}

section section_of(const voxel_grid *grid, int axis, int slice, voxel_box box) {
    section cut = {.axis = axis, .slice = slice};
    section_picture_axes(grid, axis, cut.axes);
    for (int n = 0; n < 2; n++) {
        const int last = MIN(box.high[cut.axes[n]], (int)grid->size[cut.axes[n]] - 1);
        cut.low[n] = MAX(box.low[cut.axes[n]], 0);
        cut.size[n] = last < cut.low[n] ? 0 : last - cut.low[n] + 1;
    }
    return cut;
}

/* Left and posterior go right or down; superior goes up. */
double section_step(const voxel_grid *grid, int axis) {
    const int leading = grid_leading_direction(grid, axis);
    const bool is_reversed = (grid->to_lps.m[leading][axis] < 0) != (leading == 2);
    return grid_spacing(grid, axis) * (is_reversed ? -1 : 1);
}

void section_field_of_view(const voxel_grid *grid, int axis, voxel_box box, double mm[2]) {
    int axes[2];
    section_picture_axes(grid, axis, axes);
    for (int n = 0; n < 2; n++) {
        const int voxels = box.high[axes[n]] - box.low[axes[n]] + 1;
        mm[n] = (voxels * 1.12 + 6) * grid_spacing(grid, axes[n]);
    }
}

voxel_box section_reach(const voxel_grid *grid, int axis, const double centre[3],
                        const double mm[2]) {
    int axes[2];
    section_picture_axes(grid, axis, axes);
    voxel_box box = {0};
    for (int n = 0; n < 2; n++) {
        const double reach = mm[n] / 2 / grid_spacing(grid, axes[n]) + 1;
        box.low[axes[n]] = (int)fmax(centre[axes[n]] - reach, 0);
        box.high[axes[n]] = (int)fmin(centre[axes[n]] + reach, (double)grid->size[axes[n]] - 1);
    }
    return box;
}

enum { IN_SHAPE = 1, IN_OTHER = 2, TOP_IS_TRACED = 4 };

/* The pixels of a box, inside a border of background that closes the outlines. */
typedef struct {
    const int *axes;
    voxel_box box;
    int width;
    uint8_t *pixels;
    uint8_t paint, wanted;
} mask;

static uint8_t *pixel_at(const mask *own, int u, int v) {
    return own->pixels + (size_t)(v - own->box.low[own->axes[1]] + 1) * own->width +
           (u - own->box.low[own->axes[0]] + 1);
}

static void paint_run(void *user, voxel_run run) {
    const mask *own = user;
    uint8_t *pixel = pixel_at(own, run.start[own->axes[0]], run.start[own->axes[1]]);
    const size_t step = own->axes[0] == 0 ? 1 : own->width;
    for (int n = 0; n < run.length; n++)
        pixel[n * step] |= own->paint;
}

static bool is_inside(const mask *own, const uint8_t *pixel) {
    return (*pixel & (IN_SHAPE | IN_OTHER)) == own->wanted;
}

/* Walks along the pixels' edges with the inside to its right, from a pixel's top left corner. */
static void trace_loop(const mask *own, int u, int v, GArray *corners) {
    /* For the headings right, down, left and up: a step, and the pixel ahead on the right. */
    static const int steps[4][2] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    static const int ahead[4][2] = {{0, 0}, {-1, 0}, {-1, -1}, {0, -1}};
    outline_corner corner = {{u, v}, true};
    int heading = 0, *at = corner.at;
    do {
        if (heading == 0)
            *pixel_at(own, at[0], at[1]) |= TOP_IS_TRACED;
        at[0] += steps[heading][0];
        at[1] += steps[heading][1];
        const int left = (heading + 3) % 4, before = heading;
        if (!is_inside(own, pixel_at(own, at[0] + ahead[heading][0], at[1] + ahead[heading][1])))
            heading = (heading + 1) % 4;
        else if (is_inside(own, pixel_at(own, at[0] + ahead[left][0], at[1] + ahead[left][1])))
            heading = left;
        if (heading != before) {
            g_array_append_val(corners, corner);
            corner.is_first = false;
        }
    } while (at[0] != u || at[1] != v || heading != 0);
}

GArray *section_outline(const section *cut, const label_shape *shape, const label_shape *other,
                        bool is_in_other) {
    GArray *corners = g_array_new(FALSE, FALSE, sizeof(outline_corner));
    if (!shape || cut->slice < shape->box.low[cut->axis] || cut->slice > shape->box.high[cut->axis])
        return corners;
    mask own = {cut->axes, .wanted = IN_SHAPE | (is_in_other ? IN_OTHER : 0)};
    int *low = own.box.low, *high = own.box.high;
    low[cut->axis] = high[cut->axis] = cut->slice;
    for (int n = 0; n < 2; n++) {
        const int axis = cut->axes[n];
        low[axis] = MAX(cut->low[n], shape->box.low[axis]);
        high[axis] = MIN(cut->low[n] + cut->size[n] - 1, shape->box.high[axis]);
        if (low[axis] > high[axis])
            return corners;
    }
    const int across = cut->axes[0], down = cut->axes[1];
    own.width = high[across] - low[across] + 3;
    own.pixels = g_malloc0((size_t)own.width * (high[down] - low[down] + 3));
    own.paint = IN_SHAPE;
    shape_each_run(shape, own.box, paint_run, &own);
    own.paint = IN_OTHER;
    shape_each_run(other, own.box, paint_run, &own);
    for (int v = low[down]; v <= high[down]; v++) {
        const uint8_t *pixel = pixel_at(&own, low[across], v);
        for (int u = low[across]; u <= high[across]; u++, pixel++)
            if (*pixel == own.wanted && !is_inside(&own, pixel - own.width))
                trace_loop(&own, u, v, corners);
    }
    g_free(own.pixels);
    return corners;
}

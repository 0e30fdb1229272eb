#include "pictures/greys.h"

#include "support/ordering.h"

#include <stdlib.h>

enum { SAMPLES = 4000 };

/* Finite values in rising order; returns their number. */
static int take_samples(const slicefill_volume *scan, voxel_box box, double values[SAMPLES]) {
    int count = 0;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int n = 0; n < SAMPLES; n++) {
        int at[3];
        for (int axis = 0; axis < 3; axis++) {
            const int near = g_rand_int_range(random, box.low[axis] - 3, box.high[axis] + 4);
            at[axis] = CLAMP(near, 0, (int)scan->size[axis] - 1);
        }
        values[count] = voxel_value(voxel_at(scan, at), scan->type);
        count += isfinite(values[count]) != 0;
    }
    qsort(values, count, sizeof *values, compare_doubles);
    return count;
}

grey_scale greys_near(const slicefill_volume *scan, voxel_box box) {
    double values[SAMPLES];
    const int count = take_samples(scan, box, values);
    if (!count)
        return (grey_scale){0, 1, 0, 1};
    /* Air beside soft tissue would otherwise take most of the grey levels. */
    const double median = values[count / 2], high = values[count * 49 / 50];
    int padding = 0; /* scanners pad with a value far below air */
    while (values[padding] == values[0] && padding < count / 2)
        padding++;
    const double lowest = values[padding + (count - padding) / 25];
    const double low = high > median ? fmax(lowest, median - 2 * (high - median)) : lowest;
    /* Nothing reaches white, so that the contours stand out. */
    const double range = high > low ? high - low : 1;
    const double black = low - 0.05 * range, white = high + 0.25 * range;
    return (grey_scale){black, white, black, white};
}

static bool has_air_in_hounsfield_units(const slicefill_volume *scan) {
    const voxel_box whole = {{0, 0, 0},
                             {(int)scan->size[0], (int)scan->size[1], (int)scan->size[2]}};
    double values[SAMPLES];
    const int count = take_samples(scan, whole, values);
    int air = 0;
    for (int n = 0; n < count; n++)
        air += values[n] > -1100 && values[n] < -900;
    return air > count / 50;
}

grey_scale greys_across(const slicefill_volume *scan, voxel_box box) {
    if (has_air_in_hounsfield_units(scan))
        return (grey_scale){-160, 240, -1000, 1500};
    double values[SAMPLES];
    const int count = take_samples(scan, box, values);
    grey_scale scale = greys_near(scan, box);
    if (count) {
        scale.darkest = fmin(scale.black, values[count / 100]);
        scale.brightest = fmax(scale.white, values[count - 1]);
    }
    return scale;
}

/* NaN gives 0. */
static inline double share_of(double value, double from, double per_unit) {
    const double share = (value - from) * per_unit;
    return share > 0 ? share < 1 ? share : 1 : 0;
}

static void add_levels(const double *restrict values, int count, grey_scale scale,
                       float *restrict sums) {
    const double most_beyond = 36; /* levels on either side of the window */
    const double knots[4] = {scale.darkest, scale.black, scale.white, scale.brightest};
    double per_unit[3], levels[3];
    for (int n = 0; n < 3; n++) {
        per_unit[n] = knots[n + 1] > knots[n] ? 1 / (knots[n + 1] - knots[n]) : 0;
        levels[n] = most_beyond * fmin((knots[n + 1] - knots[n]) / (knots[2] - knots[1]), 1);
    }
    levels[1] = 255 - levels[0] - levels[2];
    for (int u = 0; u < count; u++)
        sums[u] += (float)(levels[0] * share_of(values[u], knots[0], per_unit[0]) +
                           levels[1] * share_of(values[u], knots[1], per_unit[1]) +
                           levels[2] * share_of(values[u], knots[2], per_unit[2]));
}

uint8_t *greys_of_section(const slicefill_volume *scan, const section *cut, grey_scale scale,
                          int shrink, int size[2]) {
    const int width = cut->size[0];
    for (int n = 0; n < 2; n++)
        size[n] = (cut->size[n] + shrink - 1) / shrink;
    uint8_t *levels = g_malloc((size_t)size[0] * size[1]);
    g_autofree double *values = g_new(double, width);
    g_autofree float *sums = g_new(float, width);
    int at[3];
    at[cut->axis] = cut->slice;
    at[cut->axes[0]] = cut->low[0];
    for (int v = 0; v < size[1]; v++) {
        const int rows = MIN(shrink, cut->size[1] - v * shrink);
        memset(sums, 0, width * sizeof *sums);
        for (int row = 0; row < rows; row++) {
            at[cut->axes[1]] = cut->low[1] + v * shrink + row;
            voxels_get(voxel_at(scan, at), scan->type, scan->stride[cut->axes[0]], width, values);
            add_levels(values, width, scale, sums);
        }
        uint8_t *line = levels + (size_t)v * size[0];
        for (int u = 0; u < size[0]; u++) {
            const int columns = MIN(shrink, width - u * shrink);
            float sum = 0;
            for (int column = 0; column < columns; column++)
                sum += sums[u * shrink + column];
            line[u] = (uint8_t)(sum / (float)(rows * columns));
        }
    }
    return levels;
}

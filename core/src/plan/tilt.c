/* A contour drawn in a tilted view is a staircase of voxels. The share of steps on its top gives
 * its slope, and with that slope taken out, it must be flat. */
#include "plan/tilt.h"

#include "base/volume.h"

#include <math.h>

enum { BINS_PER_SLICE = 2, THICKEST_BINS = 7 };

typedef struct {
    double slope[2]; /* slices for each pixel along u and v */
    double steps, net_steps;
} staircase;

static staircase measure_stairs(const sf_label_runs *label, const sf_bit_grid *grid, int axis) {
    const size_t up = grid->stride[axis];
    const size_t across[2] = {grid->stride[sf_u_axis(axis)], grid->stride[sf_v_axis(axis)]};
    double counts[2][3] = {{0}}; /* down, level, up */
    for (sf_walk walk = {0}; sf_walk_next(label, &walk);) {
        const size_t index = sf_bit_index(grid, walk.at);
        for (int i = 0; i < 2 && !sf_bit(grid, index + up); i++)
            for (size_t rise = 0; rise < 3; rise++) {
                const size_t beside = index + across[i] - up + rise * up;
                counts[i][rise] += sf_bit(grid, beside) && !sf_bit(grid, beside + up);
            }
    }
    staircase stairs = {0};
    for (int i = 0; i < 2; i++) {
        const double net = counts[i][2] - counts[i][0], steps = counts[i][2] + counts[i][0];
        stairs.slope[i] = net / fmax(steps + counts[i][1], 1);
        stairs.steps += steps;
        stairs.net_steps += fabs(net);
    }
    return stairs;
}

/* 0 if any layer is thick. */
static int count_flat_layers(sf_arena *arena, const sf_label_runs *label, const sf_extent *extent,
                             int axis, const double slope[2]) {
    const int u = sf_u_axis(axis), v = sf_v_axis(axis);
    const int reach = extent->high[u] - extent->low[u] + extent->high[v] - extent->low[v];
    const int bins = (extent->high[axis] - extent->low[axis] + 2 * reach) * BINS_PER_SLICE;
    bool *used = SF_ZEROED(arena, bool, (size_t)bins);
    for (sf_walk walk = {0}; sf_walk_next(label, &walk);) {
        const double height = walk.at[axis] - extent->low[axis] + reach -
                              slope[0] * (walk.at[u] - extent->low[u]) -
                              slope[1] * (walk.at[v] - extent->low[v]);
        used[(int)(height * BINS_PER_SLICE)] = true;
    }
    int layers = 0;
    for (int bin = 0, thickness = 0; bin < bins; bin++) {
        thickness = used[bin] ? thickness + 1 : 0;
        layers += thickness == 1;
        if (thickness > THICKEST_BINS)
            return 0;
    }
    return layers;
}

double sf_find_tilt(sf_arena *arena, const sf_label_runs *label, const sf_bit_grid *grid, int axis,
                    int64_t pairs, const double spacing[3]) {
    const staircase stairs = measure_stairs(label, grid, axis);
    const double voxels = (double)grid->extent->voxels, *slope = stairs.slope;
    /* The steps go one way, and slices overlap no more than steps make them. */
    if (stairs.steps < 8 || stairs.net_steps < 0.8 * stairs.steps ||
        (double)pairs > 0.05 * voxels + 1.5 * stairs.steps)
        return 0;
    const int layers = count_flat_layers(arena, label, grid->extent, axis, slope);
    if (!layers || stairs.steps < 0.5 * sqrt(voxels * layers)) /* about a step across each */
        return 0;
    const double rise = spacing[axis] * hypot(slope[0] / spacing[sf_u_axis(axis)],
                                              slope[1] / spacing[sf_v_axis(axis)]);
    return atan(rise) * 180 / M_PI;
}

#include "dicom/stacking.h"

static const double rounding_mm = 0.1; /* of some scanners' positions */

double plane_height(const voxel_grid *plane, const voxel_grid *first) {
    double height = 0;
    for (int row = 0; row < 3; row++)
        height += plane->to_lps.m[row][3] * first->to_lps.m[row][2];
    return height;
}

/* If slices are only missing, counts the steps to each, evens out their rounding, and returns the
 * step that that gives. Otherwise returns `step`. */
static double fit_whole_steps(double *places, int count, double step, double allowed) {
    g_autofree double *steps = g_new0(double, count);
    for (int z = 1; z < count; z++)
        steps[z] = steps[z - 1] + fmax(rint((places[z] - places[z - 1]) / step), 1);
    const double mean = places[count - 1] / steps[count - 1];
    for (int z = 0; z < count; z++)
        if (fabs(places[z] - steps[z] * mean) > MIN(allowed, mean / 4))
            return step;
    for (int z = 0; z < count; z++)
        places[z] = steps[z] * mean;
    return mean;
}

/* Rescales the grid and the places so that each slice of the longest even run has its index for its
 * place. The grid's spacing is then the series' usual one. */
static void follow_longest_run(voxel_grid *grid, double *places) {
    const double allowed = 1.1 * rounding_mm / grid_spacing(grid, 2);
    int first = 0, last = 1;
    for (int start = 0, end = 1; end < grid->size[2]; end++) {
        if (fabs(places[end] - places[end - 1] - (places[start + 1] - places[start])) > allowed)
            start = end - 1;
        if (end - start > last - first) {
            first = start;
            last = end;
        }
    }
    const double step = fit_whole_steps(places, (int)grid->size[2],
                                        (places[last] - places[first]) / (last - first), allowed);
    const double origin = places[first] - first * step;
    for (int z = 0; z < grid->size[2]; z++)
        places[z] = (places[z] - origin) / step;
    for (int row = 0; row < 3; row++) {
        grid->to_lps.m[row][3] += origin * grid->to_lps.m[row][2];
        grid->to_lps.m[row][2] *= step;
    }
    grid->slice_places = places;
}

int stack_planes(volume_file *volume, const GArray *planes, double thickness) {
    const voxel_grid *all = (const voxel_grid *)planes->data;
    const int count = (int)planes->len;
    voxel_grid *grid = &volume->grid;
    *grid = all[0];
    grid->size[2] = count;
    for (int row = 0; row < 3; row++) {
        double *m = grid->to_lps.m[row];
        m[2] =
            count > 1 ? (all[count - 1].to_lps.m[row][3] - m[3]) / (count - 1) : m[2] * thickness;
    }
    const double mean_step = grid_spacing(grid, 2);
    g_autofree double *places = g_new(double, count);
    bool is_even = true;
    for (int z = 0; z < count; z++) {
        double at[3];
        if (!plane_in_grid(&all[z], grid, at) || hypot(at[0], at[1]) > 0.25)
            return z;
        places[z] = at[2];
        is_even &= fabs(at[2] - z) <= CLAMP(rounding_mm / mean_step, 0.05, 0.17);
    }
    /* ITK stacks slices squarely, and evenly from the first to the last. */
    grid->second = SECOND_SIMPLIFIED;
    grid->second_to_lps = all->to_lps;
    for (int row = 0; row < 3; row++)
        grid->second_to_lps.m[row][2] *= mean_step;
    if (!is_even)
        follow_longest_run(grid, volume->slice_places = g_steal_pointer(&places));
    return -1;
}

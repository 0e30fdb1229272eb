#include "volume/grid.h"

#include <glib.h>
#include <slicefill.h>

double grid_spacing(const voxel_grid *grid, int axis) {
    const double(*m)[4] = grid->to_lps.m;
    return hypot(hypot(m[0][axis], m[1][axis]), m[2][axis]);
}

double grid_place_of(const voxel_grid *grid, double slice) {
    const double *places = grid->slice_places;
    if (!places)
        return slice;
    const int64_t low = (int64_t)fmin(fmax(slice, 0), (double)grid->size[2] - 2);
    return places[low] + (slice - (double)low) * (places[low + 1] - places[low]);
}

double grid_slice_at(const voxel_grid *grid, double place) {
    const double *places = grid->slice_places;
    if (!places)
        return place;
    int64_t low = 0;
    for (int64_t high = grid->size[2] - 1; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(places[middle] <= place ? &low : &high) = middle;
    }
    return (double)low + (place - places[low]) / (places[low + 1] - places[low]);
}

void grid_locate(const voxel_grid *grid, const double voxel[3], double lps[3]) {
    affine_apply(&grid->to_lps, (double[]){voxel[0], voxel[1], grid_place_of(grid, voxel[2])}, lps);
}

double grid_least_step(const voxel_grid *grid) {
    double least = 1;
    for (int64_t z = 1; grid->slice_places && z < grid->size[2]; z++)
        least = MIN(least, grid->slice_places[z] - grid->slice_places[z - 1]);
    return least;
}

double grid_plane_distance(const voxel_grid *grid) {
    return affine_volume(&grid->to_lps) / (grid_spacing(grid, 0) * grid_spacing(grid, 1));
}

int grid_leading_direction(const voxel_grid *grid, int axis) {
    int leading = 0;
    for (int row = 1; row < 3; row++)
        if (fabs(grid->to_lps.m[row][axis]) > fabs(grid->to_lps.m[leading][axis]))
            leading = row;
    return leading;
}

bool grid_is_usable(const voxel_grid *grid) {
    nifti_dmat33 directions;
    for (int row = 0; row < 3; row++) {
        if (!isfinite(grid->to_lps.m[row][3]))
            return false;
        for (int axis = 0; axis < 3; axis++)
            directions.m[row][axis] = grid->to_lps.m[row][axis] / grid_spacing(grid, axis);
    }
    return fabs(nifti_dmat33_determ(directions)) > 1e-6;
}

nifti_dmat44 grid_index_map(const voxel_grid *from, const voxel_grid *to) {
    return nifti_dmat44_mul(nifti_dmat44_inverse(to->to_lps), from->to_lps);
}

nifti_dmat44 grid_match(const voxel_grid *from, const voxel_grid *to) {
    const bool by_index =
        !(from->is_placed && to->is_placed) && !memcmp(from->size, to->size, sizeof to->size);
    return grid_index_map(from, by_index ? from : to);
}

grid_map grid_map_between(const voxel_grid *from, const voxel_grid *to) {
    return (grid_map){*from, *to, grid_match(from, to)};
}

grid_map grid_map_reverse(const grid_map *map) {
    return (grid_map){map->to, map->from, nifti_dmat44_inverse(map->affine)};
}

void grid_map_apply(const grid_map *map, const double from[3], double to[3]) {
    affine_apply(&map->affine, (double[]){from[0], from[1], grid_place_of(&map->from, from[2])},
                 to);
    to[2] = grid_slice_at(&map->to, to[2]);
}

bool grid_equals(const voxel_grid *a, const voxel_grid *b) {
    slicefill_grid_map map;
    bool is_equal = slicefill_grid_match(a->size, (const double *)a->to_lps.m,
                                         (const double *)b->to_lps.m, &map);
    for (int axis = 0; is_equal && axis < 3; axis++)
        is_equal = a->size[axis] == b->size[axis] && map.axis[axis] == axis &&
                   map.step[axis] == 1 && !map.first[axis];
    return is_equal;
}

char *grid_describe(const voxel_grid *grid) {
    const double(*m)[4] = grid->to_lps.m;
    char towards[4] = "";
    for (int axis = 0; axis < 3; axis++) {
        int leading = grid_leading_direction(grid, axis);
        towards[axis] = (m[leading][axis] > 0 ? "LPS" : "RAI")[leading];
    }
    /* Adding 0 turns -0 into 0. */
    return g_strdup_printf("%" PRId64 " x %" PRId64 " x %" PRId64 " voxels of %.4g x %.4g x %.4g mm"
                           " towards %s, the first at LPS (%.1f, %.1f, %.1f)",
                           grid->size[0], grid->size[1], grid->size[2], grid_spacing(grid, 0),
                           grid_spacing(grid, 1), grid_spacing(grid, 2), towards, m[0][3] + 0,
                           m[1][3] + 0, m[2][3] + 0);
}

nifti_dmat44 affine_scale(nifti_dmat44 affine, const double factors[3]) {
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            affine.m[row][column] *= factors[row];
    return affine;
}

double affine_volume(const nifti_dmat44 *affine) {
    nifti_dmat33 steps;
    for (int row = 0; row < 3; row++)
        memcpy(steps.m[row], affine->m[row], sizeof steps.m[row]);
    return fabs(nifti_dmat33_determ(steps));
}

void affine_apply(const nifti_dmat44 *affine, const double from[3], double to[3]) {
    for (int row = 0; row < 3; row++) {
        const double *m = affine->m[row];
        to[row] = m[0] * from[0] + m[1] * from[1] + m[2] * from[2] + m[3];
    }
}

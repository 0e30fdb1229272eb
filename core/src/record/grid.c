#include "record/grid.h"

#include <math.h>
#include <string.h>

/* Voxels, at the worst corner: far above what a header's rounding does, and too little to see. */
static const double TOLERANCE = 0.1;

/* Cramer's rule: the indices of `to` that make up the vector. */
static void solve(const double to[12], const double vector[3], double indices[3]) {
    double determinant = 0;
    for (int axis = 0; axis < 3; axis++) {
        const int b = (axis + 1) % 3, c = (axis + 2) % 3;
        indices[axis] = determinant = 0;
        for (int row = 0; row < 3; row++) {
            const double *next = to + 4 * ((row + 1) % 3), *last = to + 4 * ((row + 2) % 3);
            const double cofactor = next[b] * last[c] - next[c] * last[b];
            indices[axis] += cofactor * vector[row];
            determinant += cofactor * to[4 * row + axis];
        }
        indices[axis] /= determinant;
    }
}

int slicefill_grid_match(const int64_t size[3], const double from[12], const double to[12],
                         slicefill_grid_map *map) {
    const double farthest = 1e9;
    double shift[3], drift[3];
    solve(to, (double[]){from[3] - to[3], from[7] - to[7], from[11] - to[11]}, shift);
    for (int other = 0; other < 3; other++)
        drift[other] = fabs(shift[other] - round(shift[other]));
    unsigned taken = 0;
    for (int axis = 0; axis < 3; axis++) {
        double step[3];
        solve(to, (double[]){from[axis], from[4 + axis], from[8 + axis]}, step);
        int leading = 0;
        for (int other = 1; other < 3; other++)
            leading = fabs(step[other]) > fabs(step[leading]) ? other : leading;
        if (!(fabs(shift[leading]) < farthest))
            return 0;
        taken |= 1u << leading;
        map->axis[axis] = leading;
        map->step[axis] = step[leading] < 0 ? -1 : 1;
        map->first[axis] = llround(shift[leading]);
        step[leading] -= map->step[axis];
        for (int other = 0; other < 3; other++)
            drift[other] += fabs(step[other]) * (double)size[axis];
    }
    return taken == 7 && drift[0] <= TOLERANCE && drift[1] <= TOLERANCE && drift[2] <= TOLERANCE;
}

bool sf_grid_read(const json_t *object, sf_voxel_grid *grid) {
    const json_t *size = json_object_get(object, "size");
    const json_t *to_lps = json_object_get(object, "to_lps");
    *grid = (sf_voxel_grid){.is_placed = json_array_size(to_lps) == 12,
                            .holds_outlines = json_is_true(json_object_get(object, "outlines"))};
    for (size_t i = 0; i < 12; i++)
        grid->to_lps[i] = json_number_value(json_array_get(to_lps, i));
    for (size_t axis = 0; axis < 3; axis++) {
        grid->size[axis] = json_integer_value(json_array_get(size, axis));
        if (grid->size[axis] < 1 || grid->size[axis] > SLICEFILL_MAX_SIZE)
            return false;
    }
    return true;
}

bool sf_grid_write(const sf_voxel_grid *grid, json_t *object) {
    const int64_t *size = grid->size;
    const double *m = grid->to_lps;
    return !json_object_set_new(
               object, "size",
               json_pack("[III]", (json_int_t)size[0], (json_int_t)size[1], (json_int_t)size[2])) &&
           !(grid->is_placed &&
             json_object_set_new(object, "to_lps",
                                 json_pack("[ffffffffffff]", m[0], m[1], m[2], m[3], m[4], m[5],
                                           m[6], m[7], m[8], m[9], m[10], m[11]))) &&
           !(grid->holds_outlines && json_object_set_new(object, "outlines", json_true()));
}

bool sf_grid_sizes_equal(const sf_voxel_grid *a, const sf_voxel_grid *b) {
    return !memcmp(a->size, b->size, sizeof a->size);
}

bool sf_grid_match(const sf_voxel_grid *from, const sf_voxel_grid *to, slicefill_grid_map *map) {
    if (from->is_placed && to->is_placed)
        return slicefill_grid_match(from->size, from->to_lps, to->to_lps, map);
    *map = SF_SAME_INDICES;
    return sf_grid_sizes_equal(from, to);
}

bool sf_grid_equals(const sf_voxel_grid *a, const sf_voxel_grid *b) {
    slicefill_grid_map map;
    return sf_grid_sizes_equal(a, b) && sf_grid_match(a, b, &map) &&
           sf_map_equals(&map, &SF_SAME_INDICES);
}

bool sf_map_equals(const slicefill_grid_map *a, const slicefill_grid_map *b) {
    return !memcmp(a->axis, b->axis, sizeof a->axis) && !memcmp(a->step, b->step, sizeof a->step) &&
           !memcmp(a->first, b->first, sizeof a->first);
}

slicefill_grid_map sf_map_inverse(const slicefill_grid_map *map) {
    slicefill_grid_map inverse = SF_SAME_INDICES;
    for (int axis = 0; axis < 3; axis++) {
        inverse.axis[map->axis[axis]] = axis;
        inverse.step[map->axis[axis]] = map->step[axis];
        inverse.first[map->axis[axis]] = -map->step[axis] * map->first[axis];
    }
    return inverse;
}

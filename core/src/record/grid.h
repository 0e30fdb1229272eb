/* Where a volume's voxels lie, and how two such grids correspond. */
#ifndef SF_GRID_H
#define SF_GRID_H

#include "slicefill.h"

#include <jansson.h>
#include <stdbool.h>

typedef struct {
    int64_t size[3];
    double to_lps[12];
    bool is_placed; /* false if only its size is known */
    bool holds_outlines;
} sf_voxel_grid;

#define SF_SAME_INDICES ((slicefill_grid_map){{0, 1, 2}, {1, 1, 1}, {0, 0, 0}})

/* From and to the fields `size`, `to_lps` and `outlines` of an object. False on failure. */
bool sf_grid_read(const json_t *object, sf_voxel_grid *grid);
bool sf_grid_write(const sf_voxel_grid *grid, json_t *object);

bool sf_grid_sizes_equal(const sf_voxel_grid *a, const sf_voxel_grid *b);

/* By place; or by index, if either grid is not placed and their sizes are equal. */
bool sf_grid_match(const sf_voxel_grid *from, const sf_voxel_grid *to, slicefill_grid_map *map);
bool sf_grid_equals(const sf_voxel_grid *a, const sf_voxel_grid *b);

bool sf_map_equals(const slicefill_grid_map *a, const slicefill_grid_map *b);
slicefill_grid_map sf_map_inverse(const slicefill_grid_map *map);

/* Where a slice across `axis` comes to lie, across map->axis[axis]. It may be outside the grid. */
static inline int64_t sf_map_slice(const slicefill_grid_map *map, int axis, int64_t slice) {
    return map->first[axis] + map->step[axis] * slice;
}

#endif

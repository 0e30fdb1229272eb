#include "plan/bit_grid.h"

sf_bit_grid sf_bit_grid_create(sf_arena *arena, const sf_label_runs *label,
                               const sf_extent *extent) {
    sf_bit_grid grid = {.extent = extent};
    size_t count = 1;
    for (int axis = 0; axis < 3; axis++) {
        grid.stride[axis] = count;
        count *= (size_t)(extent->high[axis] - extent->low[axis] + 4);
    }
    grid.bits = SF_ZEROED(arena, uint8_t, count / 8 + 1);
    for (sf_walk walk = {0}; sf_walk_next(label, &walk);) {
        const size_t index = sf_bit_index(&grid, walk.at);
        grid.bits[index / 8] |= (uint8_t)(1 << index % 8);
    }
    return grid;
}

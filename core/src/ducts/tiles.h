/* Covers part of a slice with boxes of one size that the networks take. */
#ifndef SF_TILES_H
#define SF_TILES_H

#include "shapes/plane.h"

typedef struct {
    sf_box seen; /* by the network; it may reach past the slice */
    sf_box kept; /* of its answer; these divide the wanted box among them */
} sf_tile;

typedef struct {
    sf_box wanted;
    int start[2], length[2]; /* of all that is seen, along u and v */
    int side[2], counts[2];
    int count;
    size_t pixels; /* that one tile sees */
} sf_tiles;

/* For a box that is not empty, within a slice of that `size`. The networks see `margin` pixels
 * around it, where the slice has them. */
sf_tiles sf_tiles_over(sf_box wanted, const int margin[2], const int size[2]);

sf_tile sf_tile_at(const sf_tiles *tiles, int index);

#endif

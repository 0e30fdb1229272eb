/* Sets of pixels on one slice, as spans, so that comparing two costs their outlines and not their
 * areas. */
#ifndef SF_PATCH_H
#define SF_PATCH_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* Pixels u0 <= u < u1 of row v. */
typedef struct {
    int v, u0, u1;
} sf_strip;

/* The strips are in order of row and then of u, and never touch within a row. They are never
 * changed, so patches may share them. */
typedef struct {
    const sf_strip *strips;
    size_t count;
} sf_patch;

/* Sorts and joins, in place, strips that do not overlap. */
sf_patch sf_patch_of(sf_strip *strips, size_t count);

int64_t sf_patch_area(sf_patch patch);
int64_t sf_patch_overlap(sf_patch a, sf_patch b);

/* Whether some pixel of one is within `reach` rows and columns of the other. */
bool sf_patch_is_near(sf_patch a, sf_patch b, int reach);

sf_patch sf_patch_and(sf_arena *arena, sf_patch a, sf_patch b);
sf_patch sf_patch_or(sf_arena *arena, sf_patch a, sf_patch b);
sf_patch sf_patch_minus(sf_arena *arena, sf_patch a, sf_patch b);

/* The 8-connected pieces of `patch` that share a pixel with `seed`. */
sf_patch sf_patch_pieces_on(sf_arena *arena, sf_patch patch, sf_patch seed);

#endif

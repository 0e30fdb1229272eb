/* Finds pieces of a tree that face each other across a gap, from their voxels. The centreline of a
 * short, wide stump has no heading to go by, or leaves the stump out. */
#ifndef SF_FACING_H
#define SF_FACING_H

#include "ducts/centreline.h"

/* A node on the duct's axis at either side of a gap. */
typedef struct {
    int nodes[2];
} sf_gap_ends;

/* Joins such pieces in `line->pieces`, and adds their gaps to the `*count` that `gaps` has. */
void sf_facing_pieces_join(sf_arena *arena, const sf_centreline *line, sf_gap_ends *gaps,
                           int *count);

#endif

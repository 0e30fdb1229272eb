/* The pieces of a solid: voxels joined by faces, edges or corners. */
#ifndef SF_PIECES_H
#define SF_PIECES_H

#include "ducts/solid.h"

typedef enum { SF_KEEP_ALL, SF_KEEP_LARGEST } sf_keeping;

/* Clears the pieces that are smaller than `least_mm3` or not to be kept, and counts the rest. */
slicefill_status sf_pieces_keep(sf_team team, const sf_solid *solid, sf_keeping keeping,
                                double least_mm3, int64_t *count, slicefill_error *error);

#endif

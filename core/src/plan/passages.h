/* The connected pieces of what an earlier fill generated. Whoever has seen two contours joined and
 * corrects another one does not expect them to come apart. */
#ifndef SF_PASSAGES_H
#define SF_PASSAGES_H

#include "plan/sections.h"
#include "record/voxel_set.h"

typedef struct {
    sf_voxel_set generated; /* start with this alone; the rest is made when it is first needed */
    int *piece_of_span;
    const sf_section **entered_from; /* by piece */
} sf_passages;

/* Whether one piece touches `low` from above and `high` from below. */
bool sf_passages_connect(sf_arena *arena, sf_passages *passages, const sf_sections *cut,
                         const sf_section *low, const sf_section *high);

#endif

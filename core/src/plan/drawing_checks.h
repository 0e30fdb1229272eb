#ifndef SF_DRAWING_CHECKS_H
#define SF_DRAWING_CHECKS_H

#include "plan/stack.h"

/* Sets the findings and the anchors of a stack that has been built. The volume has `slices` across
 * its axis, and `scan` may be NULL. False when memory runs out. */
bool sf_check_drawing(sf_arena *arena, const sf_parts *parts, int slices,
                      const slicefill_volume *scan, sf_stack *stack);

#endif

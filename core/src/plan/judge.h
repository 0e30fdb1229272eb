#ifndef SF_JUDGE_H
#define SF_JUDGE_H

#include "plan/stack.h"

/* Decides which of an indexed stack's gaps to fill (docs/planning.md). `finished` says that the
 * label does not look drawn slice by slice across this axis, so that no gap counts as usual. */
void sf_judge_gaps(sf_arena *arena, sf_stack *stack, const double spacing[3], bool finished);

#endif

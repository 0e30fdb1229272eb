#ifndef SF_RESULT_CHECKS_H
#define SF_RESULT_CHECKS_H

#include "plan/plan.h"

/* Adds what is amiss in the fill of a label that is drawn across one axis. `filled` is all that the
 * label has in the output. */
void sf_check_result(sf_arena *arena, const slicefill_plan *plan, const sf_label_plan *label,
                     const sf_label_runs *filled, sf_findings *findings);

/* Of a tip that got as far as slice `to`, with `gained` voxels. */
void sf_check_tip(const sf_gap_place *place, int to, int64_t gained, sf_findings *findings);

#endif

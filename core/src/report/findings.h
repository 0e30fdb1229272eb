/* The report's list of findings (docs/report.md). */
#ifndef SF_FINDINGS_H
#define SF_FINDINGS_H

#include "plan/plan.h"

#include <jansson.h>

/* Those of a label's drawing, and of the gaps that the planner left. */
void sf_check_plan(const slicefill_plan *plan, const sf_label_plan *label, sf_findings *findings);

/* All give NULL when memory runs out. */
json_t *sf_finding_json(const slicefill_plan *plan, int64_t label, const sf_finding *finding);
json_t *sf_missing_scan_json(void);
json_t *sf_cc_json(const slicefill_plan *plan, double voxels);

/* The gravest first, and otherwise as they were. */
void sf_findings_sort(sf_arena *arena, json_t *findings);

#endif

/* Reads the drawing of one label: its axes, its parts and their gaps (docs/planning.md). */
#ifndef SF_DETECT_H
#define SF_DETECT_H

#include "plan/plan.h"
#include "plan/refill.h"

typedef struct {
    const slicefill_plan *plan;
    int axis;           /* or SLICEFILL_FIND_AXIS */
    const bool *listed; /* by slice, or NULL */
    bool joined, extends;
    const slicefill_volume *scan; /* or NULL */
    sf_history history;
    slicefill_link_sink sink; /* or NULL */
    void *sink_user;
} sf_hints;

/* Sets the label's stacks. False when memory runs out. */
bool sf_detect(sf_arena *arena, sf_label_plan *label, const sf_hints *hints);

#endif

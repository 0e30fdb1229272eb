/* How unsure a network is, from its logits (docs/report.md). */
#ifndef SF_DOUBT_H
#define SF_DOUBT_H

#include "fill/merge.h"
#include "methods/method.h"

/* Gives each of the plan's gaps its zeroed doubts, or none for a method without a network. */
slicefill_status sf_doubts_reset(slicefill_plan *plan, bool has_network, slicefill_error *error);

/* Adds emitted scores to their slice's doubt, and to the caller's uncertainty volume. */
void sf_doubt_add(sf_merger *merger, const sf_gap_place *place, const sf_job *job, int slice,
                  sf_field scores);

#endif

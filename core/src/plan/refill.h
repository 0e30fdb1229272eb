/* Where a plan meets the record (record/refill.h), which knows only runs and public gaps. */
#ifndef SF_REFILL_H
#define SF_REFILL_H

#include "record/refill.h"

/* Sets `*again`, and frees the plan, if it must be made again with what its refill has learnt. */
slicefill_status sf_refill_reconsider(sf_team team, slicefill_plan **plan, sf_refill **again,
                                      slicefill_error *error);

/* The steps of a run. The first sets each gap's `is_kept`. The second writes the kept gaps and
 * their doubts, once the drawing is in the output. The last follows the filling of the others. */
slicefill_status sf_refill_choose(sf_team team, slicefill_plan *plan, const char *method,
                                  const slicefill_volume *image, const slicefill_options *options,
                                  slicefill_error *error);
void sf_refill_restore(slicefill_plan *plan, const slicefill_volume *output);
slicefill_status sf_refill_end(sf_team team, slicefill_plan *plan, const slicefill_volume *output,
                               slicefill_error *error);

#endif

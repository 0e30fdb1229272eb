/* Makes the record of a run. */
#ifndef SF_MAKING_H
#define SF_MAKING_H

#include "record/refill.h"

/* Adds `record` and `checksum` to a finished report, and `edits` to its labels. `filled` are the
 * runs of `output`, and `drawn` those of the plan. */
slicefill_status sf_record_make(sf_refill *refill, sf_team team, const sf_runs *drawn,
                                const sf_runs *filled, const slicefill_volume *output,
                                json_t *report, slicefill_error *error);

#endif

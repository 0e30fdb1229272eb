/* Fills a label that is drawn across several axes (docs/methods.md). */
#ifndef SF_FUSE_H
#define SF_FUSE_H

#include "fill/job.h"
#include "fill/merge.h"

slicefill_status sf_fuse_label(sf_team team, const sf_run_inputs *inputs,
                               const sf_label_plan *label, sf_merger *merger,
                               slicefill_error *error);

#endif

/* Decides which links join successive contours of one part. */
#ifndef SF_JUDGE_H
#define SF_JUDGE_H

#include "plan/link_evidence.h"

/* Sets each link's `logit`, `is_taken` and `scan_objects`. `scan` may be NULL. */
void sf_judge(sf_arena *arena, const sf_habits *habits, const slicefill_volume *scan);

/* Why a link was not taken; NULL stands for two slices that no link reaches between. */
slicefill_verdict sf_judge_refusal(const sf_habits *habits, const sf_link *link);

/* Hands the evidence on each link with hidden slices to `sink`, for fitting the rule. */
void sf_judge_sample(sf_arena *arena, const sf_habits *habits, const slicefill_volume *scan,
                     slicefill_link_sink sink, void *user);

#endif

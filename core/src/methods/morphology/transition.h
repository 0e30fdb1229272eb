/* How one drawn contour turns into the next. Corresponding regions are aligned, and keep the core
 * that they then share. The lower one's lobes shrink into that core while the higher one's grow out
 * of it, and the whole slides across the shift. */
#ifndef SF_TRANSITION_H
#define SF_TRANSITION_H

#include "methods/method.h"

typedef struct sf_transition sf_transition;

/* From a shape on the job's lower slice to one on its higher. Lives in the job's scratch. */
sf_transition *sf_transition_create(const sf_job *job, const sf_mask drawn[2]);

/* Scores of a hidden slice, from -SF_CERTAIN in a core to SF_CERTAIN where neither contour reaches.
 */
#define SF_CERTAIN 4.0f
sf_field sf_transition_scores(const sf_transition *transition, int slice);

#endif

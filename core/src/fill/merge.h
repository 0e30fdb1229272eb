/* Writes scores into the output. Where labels compete, the better rank wins and a tie always goes
 * to the same one, so the order in which jobs finish changes nothing. */
#ifndef SF_MERGE_H
#define SF_MERGE_H

#include "plan/plan.h"

#include <pthread.h>

enum { SF_MERGE_LOCKS = 16 };

typedef struct {
    slicefill_volume output;
    slicefill_volume ranks; /* the winning score of each filled voxel; no data for a lone label */
    const slicefill_volume *image;
    const slicefill_options *options;
    const sf_refill *refill;
    pthread_mutex_t locks[SF_MERGE_LOCKS];
    int lock_count; /* one, unless all jobs share an axis and so can lock by slice */
} sf_merger;

/* Writes the drawn voxels to the output. Call sf_merger_end only after a success. */
slicefill_status sf_merger_begin(sf_merger *merger, sf_team team, const slicefill_plan *plan,
                                 const slicefill_volume *image, const slicefill_volume *output,
                                 const slicefill_options *options, slicefill_error *error);
void sf_merger_end(sf_merger *merger);

static inline pthread_mutex_t *sf_merger_lock(sf_merger *merger, int slice) {
    return &merger->locks[slice % merger->lock_count];
}

/* Records in `place` whether it gained anything, and a drawn label that was in the way. */
void sf_merge(sf_merger *merger, sf_arena *arena, sf_gap_place *place, int axis, int slice,
              sf_field scores);

#endif

/* Tells the caller how far a call has got, and hears whether to stop. */
#ifndef SF_PROGRESS_H
#define SF_PROGRESS_H

#include "slicefill.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Set the first two, and leave the rest zero. */
typedef struct {
    slicefill_progress callback;
    void *user;
    double from, to;            /* the shares of the whole between which this stage lies */
    double total;               /* of this stage's work, in any unit */
    atomic_uint_least64_t done; /* in the same unit */
    atomic_bool cancelled;
    double last_told; /* seconds */
} sf_progress;

/* On the caller's thread, while no worker runs: begins a stage that ends at the share `to`. */
slicefill_status sf_progress_stage(sf_progress *progress, double to, double total,
                                   slicefill_error *error);

/* On any thread. Fails once the caller has cancelled. */
slicefill_status sf_progress_add(sf_progress *progress, double work, bool on_own_thread,
                                 slicefill_error *error);

slicefill_status sf_progress_end(sf_progress *progress, slicefill_error *error);

#endif

#include "base/progress.h"

#include "base/status.h"

#include <math.h>
#include <time.h>

/* Seconds. A call can be slow, as when it waits for Python's lock. */
static const double LEAST_INTERVAL = 0.02;

static void tell(sf_progress *progress, double share, bool always) {
    struct timespec clock = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &clock);
    const double now = (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
    if (!always && now - progress->last_told < LEAST_INTERVAL)
        return;
    progress->last_told = now;
    if (progress->callback(progress->user, share))
        progress->cancelled = true;
}

static slicefill_status verdict(const sf_progress *progress, slicefill_error *error) {
    return progress->cancelled ? SF_FAIL(error, SLICEFILL_CANCELLED, "cancelled") : SLICEFILL_OK;
}

slicefill_status sf_progress_stage(sf_progress *progress, double to, double total,
                                   slicefill_error *error) {
    progress->from = progress->to;
    progress->to = to;
    progress->total = total;
    progress->done = 0;
    if (progress->callback)
        tell(progress, progress->from, progress->from == 0);
    return verdict(progress, error);
}

slicefill_status sf_progress_add(sf_progress *progress, double work, bool on_own_thread,
                                 slicefill_error *error) {
    const double done = (double)(atomic_fetch_add(&progress->done, (uint64_t)work)) + work;
    const double share = progress->from + (progress->to - progress->from) * done / progress->total;
    if (on_own_thread && progress->callback && !progress->cancelled)
        tell(progress, fmin(share, progress->to), false);
    return verdict(progress, error);
}

slicefill_status sf_progress_end(sf_progress *progress, slicefill_error *error) {
    if (progress->callback)
        tell(progress, 1, true);
    return verdict(progress, error);
}

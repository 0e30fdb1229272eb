/* Runs a refill so that only the gaps that changed are redone, and no correction is undone. */
#ifndef SF_REFRESH_H
#define SF_REFRESH_H

#include "record/refill.h"
#include "shapes/plane.h"

typedef struct {
    sf_refill *refill;
    const slicefill_gap *gaps;
    size_t gap_count;
    const slicefill_volume *output;
} sf_refresh;

/* Decides which gaps stay as they were. */
slicefill_status sf_refresh_choose(const sf_refresh *refresh, sf_team team, const char *method,
                                   const slicefill_volume *image, const slicefill_options *options,
                                   slicefill_error *error);

/* After that: whether the gap stays as it was. */
bool sf_refresh_keeps(const sf_refresh *refresh, const slicefill_gap *gap);

/* Writes those gaps, once the drawn voxels are in the output. */
void sf_refresh_restore(const sf_refresh *refresh);

/* Drops a new fill's claims on settled regions and on a kept slice, before they can displace
 * another label. The slice lies across the entry's axis. `ranks` covers `ranked`, is 0 where
 * nothing is claimed, and counts only within `box`. */
void sf_refresh_withhold(sf_arena *arena, const sf_entry *entry, int slice, sf_box box,
                         sf_box ranked, uint8_t *ranks);

/* Clears settled regions afterwards, for labels whose claims came across another axis. */
slicefill_status sf_refresh_take_back(const sf_refresh *refresh, sf_team team,
                                      slicefill_error *error);

#endif

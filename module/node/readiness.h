/* DICOM has no word for "that was the last image", so the node tells from the set and the series.
 */
#ifndef READINESS_H
#define READINESS_H

#include "node/spool.h"

/* `images` are those of the match. Needs the spool's lock. */
bool is_all_there(const node_settings *settings, stored_case *own, const scan_match *match,
                  const stored_series *images);

/* Of silence after a series' last image, where nothing hints at more to come. */
enum { SETTLING_SECONDS = 2 };

static inline bool is_quiet_for(const arrivals *arrived, int seconds) {
    return !arrived->senders && seconds_since(arrived->last) >= seconds;
}

#endif

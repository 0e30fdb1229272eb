/* One try at filling a case. It is a process of its own, so that it can crash, hang or run out of
 * memory without the node, and print nothing into the log. */
#ifndef ATTEMPT_H
#define ATTEMPT_H

#include "node/settings.h"

/* The process is `slicefill node --fill-case SET SERIES FOLDER`, with the settings and a zero byte
 * as its input. It ends with its input. Into FOLDER it moves the parcels PARCEL_RESULT and then
 * PARCEL_REVIEW, or else writes why it cannot. */
#define FILL_CASE_OPTION "fill-case"
#define REASON_FILE "reason"
enum { EXIT_NO_ROOM = 75 };

typedef struct attempt {
    GSubprocess *process;
    char *folder, *series_key;
    int64_t started; /* monotonic microseconds */
} attempt;

attempt *attempt_start(const node_settings *settings, const char *scratch, const char *set_path,
                       const char *series_folder, GError **error);

typedef enum { ATTEMPT_RUNS, ATTEMPT_NO_ROOM, ATTEMPT_TOO_SLOW, ATTEMPT_ENDED } attempt_state;
attempt_state attempt_state_of(const attempt *own, const node_settings *settings);

/* Ends the process, and removes its folder. */
void attempt_free(attempt *own);

#endif

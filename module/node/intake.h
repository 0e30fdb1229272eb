/* Takes one sender's files into the spool. Each thread has an intake of its own. */
#ifndef INTAKE_H
#define INTAKE_H

#include "node/spool.h"

typedef enum {
    INTAKE_STORED,      /* it is on disk, or its result has been made before */
    INTAKE_PASSED_OVER, /* no image or structure set, or a set that the node made itself */
    INTAKE_NO_ROOM,
    INTAKE_TOO_LARGE,
    INTAKE_UNREADABLE
} intake_result;

typedef struct intake intake;

intake *intake_begin(spool *store, const source *from);

/* One file: its start, its bytes in order, and its end. */
void intake_start_file(intake *own);
void intake_write(void *own, const void *bytes, size_t count);
intake_result intake_end_file(intake *own);

/* Until then, what it has stored is not deleted or called incomplete. Drops an unfinished file. */
void intake_end(intake *own, bool is_cut_short);

/* Why a file was refused, in at most 64 characters; NULL if it was not. */
const char *intake_refusal(intake_result result);

#endif

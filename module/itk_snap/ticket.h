/* One submitted workspace, with a folder of its own. */
#ifndef TICKET_H
#define TICKET_H

#include "fill/filling.h"

#define TICKET_PREFIX "ticket_%08d"

typedef enum {
    TICKET_INIT,
    TICKET_READY,
    TICKET_CLAIMED,
    TICKET_SUCCESS,
    TICKET_FAILED,
    TICKET_TIMEOUT
} ticket_status;

typedef struct {
    int id;
    const char *method;
    ticket_status status;
    char *folder;
    GPtrArray *uploads, *results; /* the paths of whole files in the folder */
    char *filled_path;            /* the labels that it made, or NULL */
    int downloads;                /* that have been started */
    int64_t bytes;                /* uploaded, or being so */
    json_t *log;                  /* as ITK-SNAP reads it */
    GPid process;                 /* while it is claimed */
    int64_t deadline;             /* monotonic microseconds */
} ticket;

/* Makes the ticket's folder inside `parent`. */
ticket *ticket_new(int id, const char *method, const char *parent, GError **error);

/* Ends its process, and deletes its folder. */
void ticket_delete(ticket *job);

void ticket_end_process(ticket *job);

const char *ticket_status_name(const ticket *job);

/* The path of the file that a client calls `name`. It starts with TICKET_PREFIX, as
 * those of results do. NULL unless `name` is a plain one. */
char *ticket_upload_path(const ticket *job, const char *name);

/* `category` is "info", "warning" or "error". A long message becomes several entries. */
void ticket_log(ticket *job, const char *category, const char *message);

/* NULL if no ticket in the array has that number. */
ticket *ticket_find(const GPtrArray *tickets, int id);

#endif

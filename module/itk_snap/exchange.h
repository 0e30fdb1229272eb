/* One HTTP request and its reply. The first reply that is given stands. */
#ifndef EXCHANGE_H
#define EXCHANGE_H

#include "itk_snap/ticket.h"

#include <microhttpd.h>

typedef struct {
    char *token;
    int port;
    const char *folder;  /* of the tickets */
    GPtrArray *tickets;  /* by rising number */
    GPtrArray *patterns; /* a GRegex for each route */
    int last_id;
    int megabytes_allowed; /* of uploads to one ticket */
} service;

typedef struct {
    service *server;
    struct MHD_Connection *connection;
    const struct route *route;
    int ticket_id; /* not a pointer: a ticket may be deleted while a request is arriving */
    char *item;    /* the service's hash or the file's index, from the path */

    struct MHD_PostProcessor *form_parser;
    GHashTable *form; /* from names to GString */
    size_t form_bytes;
    struct {
        char *path; /* NULL before the file starts, and once it belongs to the ticket */
        FILE *stream;
        int64_t bytes;
    } upload;

    unsigned status;
    struct MHD_Response *reply;
} exchange;

/* NULL if absent. */
const char *exchange_header(const exchange *call, const char *name);
/* From the form or else the query; empty if absent. */
const char *exchange_parameter(const exchange *call, const char *name);

/* The ticket that the path names. Without one, replies 404 and returns NULL. */
ticket *exchange_ticket(exchange *call);

/* ITK-SNAP copies a refusal into a small buffer, so none repeats what the client sent. */
void reply_text(exchange *call, unsigned status, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* These two take the reference to their JSON. */
void reply_json(exchange *call, json_t *value);
/* An array of objects: as {"result": [...]} if the client asks for JSON, and otherwise as CSV. */
void reply_listing(exchange *call, json_t *rows);

void reply_file(exchange *call, const char *path);

#endif

/* The node's settings. node.ini, beside this file, explains each of them. */
#ifndef SETTINGS_H
#define SETTINGS_H

#include "node/network.h"
#include "node/rules.h"

#include <gio/gio.h>

typedef struct {
    char *name;
    char *folder; /* NULL for a peer */
    dicom_peer peer;
} destination;

/* A caller, or a watched folder. */
typedef struct {
    char *section;        /* such as "caller PLANNING" */
    GStrv send_to;        /* names of destinations */
    GPtrArray *addresses; /* of GInetAddressMask; empty for a folder */
    char *folder;         /* NULL for a caller */
    bool deletes_files;
} source;

typedef struct {
    char *text;         /* of the file */
    char *listing;      /* every setting as it was understood */
    char *rules_digest; /* changes with whatever decides a fill */

    char *title, *address;
    int port;
    bool uses_tls;
    tls_files tls;
    char *spool, *review_folder; /* the second may be NULL */
    const char *method, *device;
    int threads;

    int wait_seconds, keep_images_seconds, keep_seconds, retry_seconds, repeat_seconds;
    int fill_seconds, associations, fills;
    int64_t instance_bytes, spool_bytes, free_bytes;

    GArray *sources, *destinations, *rules;
} node_settings;

node_settings *settings_read(const char *path, GError **error);
/* Looks at no file. Relative paths start at `folder`. */
node_settings *settings_parse(const char *text, const char *folder, GError **error);
void settings_free(node_settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(node_settings, settings_free)

/* NULL if there is none. */
const source *settings_source(const node_settings *settings, const char *section);

#endif

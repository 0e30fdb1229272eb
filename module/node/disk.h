/* Writing that outlasts a power cut. Messages leave out paths, which may name a patient. */
#ifndef DISK_H
#define DISK_H

#include "support/failure.h"

#include <glib/gstdio.h>

/* Sets the message from errno, and yields false. */
bool disk_failure(GError **error);

/* Makes a file's content, or a folder's list of names, lasting. */
bool disk_sync(const char *path, GError **error);

/* For a place where nobody looks yet. `bytes` may be NULL for an empty file. */
bool disk_write(const char *folder, const char *name, GBytes *bytes, GError **error);

/* The file appears whole or not at all. */
bool disk_publish(const char *folder, const char *name, GBytes *bytes, GError **error);

/* Renames a file or a folder, for good. */
bool disk_move(const char *from, const char *to, GError **error);

/* NULL if it cannot be read. */
GBytes *disk_read(const char *folder, const char *name);

bool disk_has(const char *folder, const char *name);

/* Seconds since the last change; 0 if there is no such file. */
double disk_age(const char *path);

int64_t disk_size(const char *path);

/* A new, private folder within `parent`. */
char *disk_new_folder(const char *parent, GError **error);

/* Sorted; empty if the folder cannot be read. */
GPtrArray *disk_list(const char *folder);

/* A path's last part. */
static inline const char *name_of(const char *path) {
    return strrchr(path, G_DIR_SEPARATOR) + 1;
}

#endif

/* A small file beside each output of a batch, by which a later run knows that the case is done.
 * It goes by what files hold, and never by their names or times. Free texts with g_free. */
#ifndef RECEIPT_H
#define RECEIPT_H

#include "fill/filling.h"

/* A stamp changes with anything that an output depends on. This is the part that cases share. */
char *stamp_of_settings(const fill_settings *settings, const char *more);

/* Adds a file's bytes. NULL, a folder and an unreadable file count as empty. */
void stamp_add_file(char **stamp, const char *path);

/* Adds what a scan or labels that have been read hold beyond the file that named them. Returns
 * false, adding nothing, if that file was all. */
bool stamp_add_other_files(char **stamp, const volume_file *volume);

typedef enum {
    RECEIPT_VOID,   /* there is none, it has another stamp, or the output is another run's */
    RECEIPT_HOLDS,  /* every file is as it was written */
    RECEIPT_EDITED, /* so is the record, but the labels have been saved since */
} receipt_state;

/* Sets `figures` to the case's row of the summary, unless the receipt is void. */
receipt_state receipt_check(const char *output_path, const char *stamp, json_t **figures);

/* Queues the receipt for all that `outputs` holds, which must lie in the output's folder. */
void receipt_add(output_set *outputs, const char *output_path, const char *stamp, json_t *figures);

#endif

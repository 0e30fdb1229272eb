#ifndef TEXT_H
#define TEXT_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* Valid UTF-8 with "?" for each control character, so that a name from a file or a folder cannot
 * break a line or steer a terminal. Free it with g_free. */
char *text_printable(const char *text);

/* Quoted as RFC 4180 has it. A spreadsheet runs even quoted text that starts like a formula,
 * unless an apostrophe comes first. A negative label is a number, and stays one. */
void text_append_csv(GString *csv, const char *text);

/* Prints one printable line. */
void print_line(FILE *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* All that was written to a tmpfile(), which this closes. NULL if writing or reading failed. */
char *text_take_from(FILE *scratch);

/* As g_canonicalize_filename, but with forward slashes on Windows too. */
char *canonical_path(const char *path, const char *folder);

/* In any letter case. */
bool has_ending(const char *path, const char *ending);

static inline const char *plural(long long count) {
    return count == 1 ? "" : "s";
}

#endif

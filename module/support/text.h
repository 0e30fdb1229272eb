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

/* In any letter case. */
bool has_ending(const char *path, const char *ending);

static inline const char *plural(long long count) {
    return count == 1 ? "" : "s";
}

#endif

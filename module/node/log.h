/* The log is standard error. It may hold the settings' names, counts and case numbers, but nothing
 * from a patient's files, and no name of such a file. */
#ifndef LOG_H
#define LOG_H

#include <glib.h>

/* Starts the format of a line about a case, and takes its ID. */
#define CASE "case %.8s"

void node_log(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Logs a lasting trouble once, and its end. `cause` is NULL while all is well, and `last`
 * remembers it. */
void log_trouble(char **last, const char *subject, const char *cause);

#endif

/* Files named in UTF-8, which Windows' own fopen and stat do not take. */
#ifndef SF_FILE_H
#define SF_FILE_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

/* For reading bytes. NULL, with errno set, if it cannot be opened. */
FILE *sf_file_open(const char *path);

bool sf_file_status(const char *path, struct stat *status);

#endif

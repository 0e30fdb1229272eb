/* A CSV file with the columns labels and, if wanted, image and output. */
#ifndef CASE_LIST_H
#define CASE_LIST_H

#include "files/cases.h"

/* An array of case_files. Messages leave out the path. */
GArray *case_list_read(const char *path, GError **error);

/* Prints such a list, with whole paths. Fails if a case cannot be used. */
bool case_list_print(const GArray *cases, GError **error);

#endif

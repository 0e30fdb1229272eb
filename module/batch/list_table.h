/* The cells of a list of cases, as a spreadsheet saves them. */
#ifndef LIST_TABLE_H
#define LIST_TABLE_H

#include "support/failure.h"

#define SAVE_AS_UTF8 "save it as \"CSV UTF-8\""

typedef enum { COLUMN_LABELS, COLUMN_IMAGE, COLUMN_OUTPUT, COLUMN_OTHER } list_column;

/* What a heading such as "Labels" or "image_path" stands for. */
list_column list_column_of(const char *heading);

/* Rows, which are arrays of texts without spaces around them. The one at `*headings` is the first
 * that has a heading for the labels; a title may come before it. */
GPtrArray *list_table_read(const char *path, guint *headings, GError **error);

#endif

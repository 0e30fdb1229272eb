/* Lists of whole numbers, written as 0,4,8 or 0-40:4 or both. */
#ifndef NUMBER_LIST_H
#define NUMBER_LIST_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Appends to an array of int64_t. False, with nothing appended, if `text` is no such list. */
bool number_list_parse(const char *text, GArray *numbers);

bool number_list_has(const GArray *numbers, int64_t number);

/* Writes rising numbers in the same form, ending in "..." once past `width` characters. */
void number_list_format(const int64_t *numbers, size_t count, size_t width, GString *text);

#endif

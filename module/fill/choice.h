/* The labels that a user picked, by number or by name. */
#ifndef CHOICE_H
#define CHOICE_H

#include "files/volume_file.h"

/* Fails unless each word is a list of numbers, or the name of one of the volume's labels. */
bool choice_check(const GPtrArray *words, const volume_file *volume, GError **error);

/* The int64_t labels that the words mean in one frame. A number counts in every frame. */
GArray *choice_in_frame(const GPtrArray *words, const volume_file *volume, int frame);

#endif

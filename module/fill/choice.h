/* The labels that a user picked, by number or by name. NULL stands for no words. */
#ifndef CHOICE_H
#define CHOICE_H

#include "files/volume_file.h"

/* Fails unless each word is a list of numbers, or the name of one of the volume's labels. */
bool choice_check(const GPtrArray *words, const volume_file *volume, GError **error);

/* Fails if a label that the words mean could not be read. No words mean every label. */
bool choice_check_flaws(const GPtrArray *words, const volume_file *volume, GError **error);

/* The same, passing over those that `excluded` means. */
bool choice_check_flaws_but(const GPtrArray *words, const GPtrArray *excluded,
                            const volume_file *volume, GError **error);

/* The file's warnings, and what those labels' voxels leave out. Free them with g_strfreev. */
char **choice_warnings(const GPtrArray *words, const volume_file *volume);

/* Says them on standard error. */
void choice_print_warnings(const GPtrArray *words, const volume_file *volume);

/* The int64_t labels that the words mean in one frame. A number counts in every frame. */
GArray *choice_in_frame(const GPtrArray *words, const volume_file *volume, int frame);

#endif

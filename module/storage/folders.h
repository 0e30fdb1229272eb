/* Folders. Listings leave out hidden entries, such as the ._ files that macOS leaves. */
#ifndef FOLDERS_H
#define FOLDERS_H

#include "support/failure.h"

/* The sorted paths of a folder's entries. */
GPtrArray *folder_entries(const char *folder, GError **error);

/* The paths of the files in a folder and in those below it. Each folder is read once, however many
 * links lead to it. */
GPtrArray *folder_files(const char *folder, GError **error);

/* Follows no link, and says on standard error what it could not remove. */
void remove_tree(const char *path);

#endif

/* The temporary folder in which a server keeps patient data. Only its user can enter it. */
#ifndef PRIVATE_FOLDER_H
#define PRIVATE_FOLDER_H

#include "support/system.h"

typedef struct {
    char *path;        /* absolute, with links followed */
    folder_lock *lock; /* shows that the folder's server is alive */
} private_folder;

/* Also removes the folders of this user's servers that were killed before they could do so. */
private_folder *private_folder_new(GError **error);
void private_folder_remove(private_folder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(private_folder, private_folder_remove)

#endif

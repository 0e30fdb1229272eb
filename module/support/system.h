/* What neither C nor GLib has in one form for every system. Paths are UTF-8 on Windows too. */
#ifndef SYSTEM_H
#define SYSTEM_H

#include "support/failure.h"

#include <sys/stat.h>

G_BEGIN_DECLS

/* Call first, with argv[0]. Files are then binary, and a failed write is an error, not a signal. */
void system_start(const char *called_as);
const char *system_program_path(void);

/* Absolute, with links followed and forward slashes; NULL if there is no such file. */
char *system_real_path(const char *path);
/* A text that all names of one file share; NULL if there is no such file. */
char *file_identity(const char *path);

/* Does not wait for a pipe's writer, and is not inherited. -1 on failure, with errno. */
int system_open_to_read(const char *path);
/* The bytes may be changed, and the file may be replaced while they last. NULL on failure. */
GBytes *system_map(int descriptor);
/* Zeros that take memory only where they are written. NULL on failure. */
GBytes *system_allocate_sparse(size_t bytes);

/* These two give a file the permissions of the one that it replaces; each system does so in one. */
void system_copy_permissions(int descriptor, const struct stat *pattern);
bool system_replace(const char *from, const char *to);

/* Whether the mode keeps other users out. Windows has no modes: a file is as open as its folder. */
bool system_is_private(const struct stat *status);
bool system_is_own_folder(const char *path);

/* Leaves no file behind, and ends with the process. NULL if it cannot be had, with errno
 * EWOULDBLOCK if another holds it. */
typedef struct folder_lock folder_lock;
folder_lock *system_try_lock(const char *folder);
void system_unlock(folder_lock *lock);

/* Ctrl-C and its kin. The list ends with 0. */
extern const int system_stop_signals[];
/* From now on they do not stop this thread. */
void system_hold_stop_signals(void);

/* Starts a program that does not outlive this one, writing to the two descriptors. */
bool system_start_child(const char *const *argv, int out, int err, GPid *child, GError **error);
/* Whether it has ended, and then its status for g_spawn_check_wait_status. */
bool system_reap_child(GPid child, int *status);
void system_kill_child(GPid child);

/* Fit for secrets. */
bool system_random(unsigned char *bytes, size_t count);

G_END_DECLS

#endif

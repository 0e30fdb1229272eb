#include "itk_snap/private_folder.h"

#include "storage/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A folder is swept only if it holds this file, which its server makes once it has the lock. */
#define MARK "slicefill-tickets"
#define NAME_START "slicefill-serve-"

/* -1 unless it is a folder of this user that no one else has locked. */
static int lock_folder(const char *path) {
    const int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || (!fstat(descriptor, &status) && status.st_uid == geteuid() &&
                           !flock(descriptor, LOCK_EX | LOCK_NB)))
        return descriptor;
    close(descriptor);
    return -1;
}

static void remove_abandoned(const char *parent) {
    g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(parent, name, NULL);
        g_autofree char *mark = g_build_filename(path, MARK, NULL);
        if (!g_str_has_prefix(name, NAME_START) || !g_file_test(mark, G_FILE_TEST_EXISTS))
            continue;
        const int lock = lock_folder(path);
        if (lock >= 0) {
            remove_tree(path);
            close(lock);
        }
    }
}

private_folder *private_folder_new(GError **error) {
    g_autofree char *parent = realpath(g_get_tmp_dir(), NULL);
    g_autofree char *path = parent ? g_build_filename(parent, NAME_START "XXXXXX", NULL) : NULL;
    if (!path || !g_mkdtemp(path)) {
        (void)FAIL(error, "%s: cannot hold tickets: %s", g_get_tmp_dir(), strerror(errno));
        return NULL;
    }
    private_folder *folder = g_new(private_folder, 1);
    folder->lock = lock_folder(path);
    if (folder->lock >= 0) /* some file systems have no locks */
        mknodat(folder->lock, MARK, S_IFREG | S_IRUSR, 0);
    folder->path = g_steal_pointer(&path);
    remove_abandoned(parent);
    return folder;
}

void private_folder_remove(private_folder *folder) {
    remove_tree(folder->path);
    if (folder->lock >= 0)
        close(folder->lock);
    g_free(folder->path);
    g_free(folder);
}

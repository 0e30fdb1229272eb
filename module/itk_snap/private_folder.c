#include "itk_snap/private_folder.h"

#include "storage/folders.h"

#include <errno.h>
#include <string.h>

/* A folder is swept only if it holds this file, which its server makes once it has the lock. */
#define MARK "slicefill-tickets"
#define NAME_START "slicefill-serve-"

static void remove_abandoned(const char *parent) {
    g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_path("/", parent, name, NULL);
        g_autofree char *mark = g_build_path("/", path, MARK, NULL);
        if (!g_str_has_prefix(name, NAME_START) || !g_file_test(mark, G_FILE_TEST_EXISTS))
            continue;
        folder_lock *lock = system_is_own_folder(path) ? system_try_lock(path) : NULL;
        if (lock) {
            remove_tree(path);
            system_unlock(lock);
        }
    }
}

private_folder *private_folder_new(GError **error) {
    g_autofree char *parent = system_real_path(g_get_tmp_dir());
    g_autofree char *path = parent ? g_build_path("/", parent, NAME_START "XXXXXX", NULL) : NULL;
    if (!path || !g_mkdtemp(path)) {
        (void)FAIL(error, "%s: cannot hold tickets: %s", g_get_tmp_dir(), strerror(errno));
        return NULL;
    }
    private_folder *folder = g_new(private_folder, 1);
    folder->lock = system_try_lock(path);
    g_autofree char *mark = g_build_path("/", path, MARK, NULL);
    if (folder->lock) /* some file systems have no locks */
        g_file_set_contents(mark, "", 0, NULL);
    folder->path = g_steal_pointer(&path);
    remove_abandoned(parent);
    return folder;
}

void private_folder_remove(private_folder *folder) {
    remove_tree(folder->path);
    if (folder->lock)
        system_unlock(folder->lock);
    g_free(folder->path);
    g_free(folder);
}

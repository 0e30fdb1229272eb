#include "storage/folders.h"

#include "support/ordering.h"
#include "support/system.h"
#include "support/text.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

GPtrArray *folder_entries(const char *folder, GError **error) {
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    if (!entries)
        return NULL;
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(entries));)
        if (name[0] != '.')
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, compare_texts);
    return paths;
}

static bool add_files(GPtrArray *files, const char *folder, GHashTable *visited, GError **error) {
    char *real = system_real_path(folder);
    if (real && !g_hash_table_add(visited, real))
        return true;
    g_autoptr(GPtrArray) paths = folder_entries(folder, error);
    for (guint n = 0; paths && n < paths->len; n++) {
        const char *path = paths->pdata[n];
        /* The top of a disk has these, and only its administrator may read them. */
        const bool is_system = g_str_has_suffix(path, "lost+found") ||
                               g_str_has_suffix(path, "System Volume Information");
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            g_ptr_array_add(files, g_strdup(path));
        else if (!is_system && g_file_test(path, G_FILE_TEST_IS_DIR) &&
                 !add_files(files, path, visited, error))
            return false;
    }
    return paths != NULL;
}

GPtrArray *folder_files(const char *folder, GError **error) {
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return add_files(files, folder, visited, error) ? g_steal_pointer(&files) : NULL;
}

void remove_tree(const char *path) {
    if (!g_remove(path) || errno == ENOENT)
        return;
    GDir *entries = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : g_dir_open(path, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *entry = g_build_filename(path, name, NULL);
        remove_tree(entry);
    }
    g_clear_pointer(&entries, g_dir_close);
    if (g_remove(path) && errno != ENOENT)
        print_line(stderr, "slicefill: %s: cannot be deleted: %s", path, strerror(errno));
}

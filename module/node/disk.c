#include "node/disk.h"

#include "storage/folders.h"

#include <errno.h>
#include <fcntl.h>

bool disk_failure(GError **error) {
    const int cause = errno;
    return FAIL(error, "%s", g_strerror(cause));
}

bool disk_sync(const char *path, GError **error) {
    const int descriptor = g_open(path, O_RDONLY, 0);
    /* Some network shares cannot do it for a folder. */
    const bool done =
        (descriptor >= 0 && (!g_fsync(descriptor) || errno == EINVAL)) || disk_failure(error);
    if (descriptor >= 0)
        g_close(descriptor, NULL);
    return done;
}

bool disk_write(const char *folder, const char *name, GBytes *bytes, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    FILE *stream = g_fopen(path, "wbx");
    if (!stream)
        return disk_failure(error);
    size_t size = 0;
    const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    const bool is_written = ((!size || fwrite(data, 1, size, stream) == size) && !fflush(stream) &&
                             !g_fsync(fileno(stream))) ||
                            disk_failure(error);
    const bool is_closed = !fclose(stream);
    return is_written && (is_closed || disk_failure(error));
}

bool disk_publish(const char *folder, const char *name, GBytes *bytes, GError **error) {
    /* Always the same, so that the next try removes what a crash has left. */
    g_autofree char *hidden = g_strconcat(".", name, ".part", NULL);
    g_autofree char *from = g_build_filename(folder, hidden, NULL);
    g_autofree char *to = g_build_filename(folder, name, NULL);
    g_remove(from);
    const bool done = disk_write(folder, hidden, bytes, error) && disk_move(from, to, error);
    g_remove(from);
    return done;
}

bool disk_move(const char *from, const char *to, GError **error) {
    g_autofree char *folder = g_path_get_dirname(to);
    return g_rename(from, to) ? disk_failure(error) : disk_sync(folder, error);
}

GBytes *disk_read(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *bytes;
    gsize size;
    return g_file_get_contents(path, &bytes, &size, NULL) ? g_bytes_new_take(bytes, size) : NULL;
}

bool disk_has(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

double disk_age(const char *path) {
    GStatBuf status;
    return g_stat(path, &status) ? 0 : difftime(time(NULL), status.st_mtime);
}

int64_t disk_size(const char *path) {
    GStatBuf status;
    return g_stat(path, &status) ? 0 : status.st_size;
}

char *disk_new_folder(const char *parent, GError **error) {
    g_autofree char *path = g_build_filename(parent, "XXXXXX", NULL);
    return g_mkdtemp(path) || disk_failure(error) ? g_steal_pointer(&path) : NULL;
}

GPtrArray *disk_list(const char *folder) {
    GPtrArray *paths = folder_entries(folder, NULL);
    return paths ? paths : g_ptr_array_new();
}

#include "storage/outputs.h"

#include "support/ordering.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct output {
    char *path;      /* as the user gave it */
    char *target;    /* with links followed */
    char *temporary; /* NULL for a device or a pipe, which is written to directly */
    GBytes *parts[2];
    struct output *next;
} output;

struct output_set {
    GPtrArray *inputs;
    output *first;
};

static output *volatile being_written;
static const char *volatile cancel_message = "\nslicefill: cancelled; nothing was written\n";

static void remove_temporaries(void) {
    for (const output *file = being_written; file; file = file->next)
        if (file->temporary)
            unlink(file->temporary);
    being_written = NULL;
}

static void stop(int signal_number) {
    remove_temporaries();
    (void)!write(STDERR_FILENO, cancel_message, strlen(cancel_message));
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

void outputs_say_when_cancelled(const char *text) {
    cancel_message = text;
}

void on_stop_signals(void (*handler)(int signal_number)) {
    for (const int *own = system_stop_signals; *own; own++)
        if (signal(*own, handler) == SIG_IGN) /* as under nohup */
            signal(*own, SIG_IGN);
}

void outputs_handle_signals(void) {
    on_stop_signals(stop);
}

output_set *outputs_new(void) {
    output_set *outputs = g_new0(output_set, 1);
    outputs->inputs = g_ptr_array_new_with_free_func(g_free);
    return outputs;
}

void outputs_free(output_set *outputs) {
    for (output *file = outputs->first, *next; file; file = next) {
        next = file->next;
        g_free(file->path);
        g_free(file->target);
        g_free(file->temporary);
        g_bytes_unref(file->parts[0]);
        g_bytes_unref(file->parts[1]);
        g_free(file);
    }
    g_ptr_array_unref(outputs->inputs);
    g_free(outputs);
}

void outputs_protect(output_set *outputs, const char *path) {
    if (path)
        g_ptr_array_add(outputs->inputs, g_strdup(path));
}

bool is_same_file(const char *a, const char *b) {
    g_autofree char *first = file_identity(a), *second = file_identity(b);
    return first && !g_strcmp0(first, second);
}

static bool is_stream(const char *path) {
    struct stat status;
    return (!stat(path, &status) && !S_ISREG(status.st_mode)) || is_same_file(path, "/dev/stdout");
}

/* One spelling for a file that need not exist yet. */
static char *resolve(const char *path) {
    g_autofree char *existing = system_real_path(path);
    if (existing)
        return g_steal_pointer(&existing);
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *real_folder = system_real_path(folder);
    return g_build_filename(real_folder ? real_folder : folder, name, NULL);
}

static bool cannot_write(const char *path, GError **error) {
    return FAIL(error, "%s: cannot be written: %s", path, strerror(errno));
}

bool outputs_check(const output_set *outputs, const char *path, GError **error) {
    if (!path)
        return true;
    for (guint n = 0; n < outputs->inputs->len; n++)
        if (is_same_file(path, outputs->inputs->pdata[n]))
            return FAIL(error, "%s: is an input, and will not be replaced", path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return FAIL(error, "%s: is a folder", path);
    if (g_access(path, W_OK) && errno != ENOENT)
        return cannot_write(path, error);
    g_autofree char *target = resolve(path), *folder = g_path_get_dirname(target);
    return is_stream(path) || !g_access(folder, W_OK | X_OK) || cannot_write(path, error);
}

void outputs_add(output_set *outputs, const char *path, GBytes *head, GBytes *tail) {
    output *file = g_new0(output, 1);
    *file = (output){g_strdup(path),
                     resolve(path),
                     NULL,
                     {g_bytes_ref(head), tail ? g_bytes_ref(tail) : NULL},
                     NULL};
    if (!is_stream(path)) {
        g_autofree char *folder = g_path_get_dirname(file->target);
        file->temporary = g_build_filename(folder, ".slicefill-XXXXXX", NULL);
    }
    output **end = &outputs->first;
    while (*end)
        end = &(*end)->next;
    *end = file;
}

void outputs_add_text(output_set *outputs, const char *path, const char *text) {
    g_autoptr(GBytes) bytes = g_bytes_new(text, strlen(text));
    outputs_add(outputs, path, bytes, NULL);
}

void outputs_each(const output_set *outputs,
                  void (*visit)(void *user, const char *path, GBytes *head, GBytes *tail),
                  void *user) {
    for (const output *file = outputs->first; file; file = file->next)
        visit(user, file->path, file->parts[0], file->parts[1]);
}

/* The file whose permissions a new one takes: that which it replaces, or else a replaced one that
 * it is named after, as a record is after its labels. */
static bool find_pattern(const output_set *outputs, const output *file, struct stat *pattern) {
    if (!stat(file->target, pattern))
        return true;
    for (const output *other = outputs->first; other != file; other = other->next)
        if (other->temporary && g_str_has_prefix(file->path, other->path) &&
            file->path[strlen(other->path)] == '.' && !stat(other->target, pattern))
            return true;
    return false;
}

static bool write_file(const output_set *outputs, output *file, GError **error) {
    struct stat pattern;
    const bool replaces = file->temporary && find_pattern(outputs, file, &pattern);
    int descriptor = file->temporary
                         ? g_mkstemp_full(file->temporary, O_WRONLY, replaces ? 0600 : 0666)
                         : open(file->path, O_WRONLY | O_APPEND);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!stream)
        return cannot_write(file->path, error);
    bool done = true;
    for (int n = 0; n < 2 && file->parts[n] && done; n++) {
        size_t size;
        const void *data = g_bytes_get_data(file->parts[n], &size);
        done = !size || (fwrite(data, 1, size, stream) == size && !fflush(stream));
    }
    if (done && replaces) {
        system_copy_permissions(descriptor, &pattern);
        done = !g_fsync(descriptor); /* or a power cut could lose both versions */
    }
    if (!done)
        cannot_write(file->path, error);
    bool closed = !fclose(stream);
    return done && (closed || cannot_write(file->path, error));
}

/* Another run holds the lock for a few renames. Whoever holds it for seconds is something else,
 * such as a script around this program, and is not waited for. */
static folder_lock *lock_folder(const char *path) {
    const int64_t deadline = g_get_monotonic_time() + 5 * G_TIME_SPAN_SECOND;
    folder_lock *lock;
    while (!(lock = system_try_lock(path)) && errno == EWOULDBLOCK &&
           g_get_monotonic_time() < deadline)
        g_usleep(1000);
    return lock;
}

/* Every run takes them in the same order. */
static GPtrArray *lock_folders(const output_set *outputs) {
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    for (const output *file = outputs->first; file; file = file->next)
        if (file->temporary)
            g_ptr_array_add(folders, g_path_get_dirname(file->target));
    g_ptr_array_sort(folders, compare_texts);
    GPtrArray *locks = g_ptr_array_new_with_free_func((GDestroyNotify)system_unlock);
    for (guint n = 0; n < folders->len; n++) {
        const bool is_new = !n || !is_same_file(folders->pdata[n], folders->pdata[n - 1]);
        folder_lock *lock = is_new ? lock_folder(folders->pdata[n]) : NULL;
        if (lock)
            g_ptr_array_add(locks, lock);
    }
    return locks;
}

bool outputs_commit(output_set *outputs, GError **error) {
    for (const output *file = outputs->first; file; file = file->next) {
        if (!outputs_check(outputs, file->path, error))
            return false;
        for (const output *other = file->next; other; other = other->next)
            if (file->temporary && g_str_equal(file->target, other->target))
                return FAIL(error, "%s: is named for two outputs", file->path);
    }
    bool done = true;
    being_written = outputs->first;
    for (output *file = outputs->first; file && done; file = file->next)
        done = write_file(outputs, file, error);
    GPtrArray *locks = done ? lock_folders(outputs) : NULL;

    /* From here on the program finishes, so that it never says "cancelled" of written files. */
    system_hold_stop_signals();
    for (const output *file = outputs->first; file && done; file = file->next)
        if (file->temporary && !system_replace(file->temporary, file->target))
            done = cannot_write(file->path, error);
    g_clear_pointer(&locks, g_ptr_array_unref);
    remove_temporaries();
    return done;
}

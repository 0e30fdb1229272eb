#include "node/watcher.h"

#include "files/volume_file.h"
#include "node/disk.h"
#include "node/intake.h"
#include "node/log.h"
#include "node/notice.h"
#include "storage/folders.h"
#include "support/system.h"

#include <errno.h>

enum { LOOK_MICROSECONDS = G_USEC_PER_SEC, FULL_MICROSECONDS = 10 * G_USEC_PER_SEC };

typedef struct {
    spool *store;
    const source *from;
    char *list_name;   /* in the spool, for `taken` */
    GHashTable *taken; /* stamps of the files that are dealt with, and still there */
    GHashTable *fresh; /* from the others' stamps to the time when they were first seen */
    intake *files;     /* NULL unless files are coming in */
    char *subject, *trouble;
    bool is_full;
} watcher;

static GHashTable *stamps_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* Changes with the file. NULL if it is gone. */
static char *stamp_of(const char *path) {
    GStatBuf status;
    if (g_stat(path, &status))
        return NULL;
    g_autofree char *text =
        g_strdup_printf("%s %" PRId64 " %" PRId64 ".%ld", path, (int64_t)status.st_size,
                        (int64_t)status.st_mtime, status.st_mtim.tv_nsec);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, text, -1);
}

/* A link must not make the node read or delete what lies elsewhere. */
static bool is_inside(const char *path, const char *folder) {
    g_autofree char *real = system_real_path(path), *top = system_real_path(folder);
    return real && top && g_str_has_prefix(real, top) && G_IS_DIR_SEPARATOR(real[strlen(top)]);
}

static intake_result take(watcher *own, const char *path) {
    g_autofree char *stem = volume_stem(path);
    if ((stem && !is_dicom(path)) || !is_inside(path, own->from->folder))
        return INTAKE_PASSED_OVER;
    g_autoptr(dicom_item) file = dicom_open(path, NULL);
    FILE *stream = file ? g_fopen(path, "rb") : NULL;
    if (!stream)
        return is_dicom(path) || g_access(path, R_OK) ? INTAKE_UNREADABLE : INTAKE_PASSED_OVER;
    char piece[1 << 16];
    intake_start_file(own->files);
    for (size_t count; (count = fread(piece, 1, sizeof piece, stream));)
        intake_write(own->files, piece, count);
    const bool is_read = !ferror(stream);
    fclose(stream);
    return is_read ? intake_end_file(own->files) : INTAKE_UNREADABLE;
}

static void report(watcher *own, const char *path, const char *stamp, intake_result result) {
    node_log("%s: a file was not taken: %s", own->subject, intake_refusal(result));
    g_autofree char *name = g_filename_display_name(path);
    g_autofree char *text =
        g_strdup_printf("%s was not taken: %s%s.", name, intake_refusal(result),
                        result == INTAKE_UNREADABLE ? ", or the node may not read it" : "");
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&own->store->lock);
    notice_post_page(own->store, stamp, "unread", NULL, "NOT READ", text);
}

typedef enum { FILE_WAITS, FILE_STAYS, FILE_GONE } file_fate;

/* A file that waits is to be tried again. */
static file_fate deal_with(watcher *own, const char *path, const char *stamp, int64_t first_seen) {
    const intake_result result = take(own, path);
    own->is_full = result == INTAKE_NO_ROOM;
    /* One that cannot be read may be a copy that has stalled. */
    if (own->is_full || (result == INTAKE_UNREADABLE &&
                         seconds_since(first_seen) < own->store->settings->wait_seconds))
        return FILE_WAITS;
    if (intake_refusal(result))
        report(own, path, stamp, result);
    g_autofree char *now = stamp_of(path);
    if (result == INTAKE_STORED && own->from->deletes_files && !g_strcmp0(now, stamp)) {
        if (!g_remove(path))
            return FILE_GONE;
        node_log("%s: a file cannot be deleted: %s", own->subject, g_strerror(errno));
    }
    return now ? FILE_STAYS : FILE_GONE;
}

static void save_taken(const watcher *own) {
    g_autofree char **stamps = (char **)g_hash_table_get_keys_as_array(own->taken, NULL);
    char *text = g_strjoinv("\n", stamps);
    g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
    /* If this fails, a restart takes the files again, and knows their cases by their IDs. */
    disk_publish(own->store->settings->spool, own->list_name, bytes, NULL);
}

/* A file is taken once it is the same as at the last look. */
static void look(watcher *own, const GPtrArray *paths) {
    g_autoptr(GHashTable) taken = own->taken, fresh = own->fresh;
    own->taken = stamps_new();
    own->fresh = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    own->is_full = false;
    bool is_changed = false;
    for (guint n = 0; n < paths->len; n++) {
        char *stamp = stamp_of(paths->pdata[n]);
        if (!stamp)
            continue;
        const int64_t *first_seen = g_hash_table_lookup(fresh, stamp), now = g_get_monotonic_time();
        file_fate fate = g_hash_table_contains(taken, stamp) ? FILE_STAYS : FILE_WAITS;
        if (first_seen && !own->is_full) {
            own->files = own->files ? own->files : intake_begin(own->store, own->from);
            fate = deal_with(own, paths->pdata[n], stamp, *first_seen);
            is_changed |= fate != FILE_WAITS;
        }
        if (fate == FILE_GONE) /* a copy that keeps its time would have the same stamp */
            g_free(stamp);
        else if (fate == FILE_STAYS)
            g_hash_table_add(own->taken, stamp);
        else
            g_hash_table_insert(own->fresh, stamp,
                                g_memdup2(first_seen ? first_seen : &now, sizeof now));
    }
    if (is_changed || g_hash_table_size(taken) != g_hash_table_size(own->taken))
        save_taken(own);
    if (own->files && (own->is_full || !is_changed || !g_hash_table_size(own->fresh)))
        intake_end(g_steal_pointer(&own->files), g_hash_table_size(own->fresh) > 0);
}

static void *run(void *data) {
    watcher *own = data;
    for (;;) {
        const int64_t started = g_get_monotonic_time();
        g_autoptr(GPtrArray) paths = folder_files(own->from->folder, NULL);
        const int64_t listing = g_get_monotonic_time() - started;
        log_trouble(&own->trouble, own->subject,
                    paths ? NULL : "the folder, or one in it, cannot be read");
        /* A share that is not mounted looks empty, and its files must not be new when it is back.
         */
        if (paths && paths->len)
            look(own, paths);
        else if (own->files)
            intake_end(g_steal_pointer(&own->files), false);
        g_usleep(own->is_full ? FULL_MICROSECONDS : MAX(LOOK_MICROSECONDS, 10 * listing));
    }
    return NULL;
}

static void start(spool *store, const source *from) {
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA1, from->folder, -1);
    watcher *own = g_new(watcher, 1);
    *own = (watcher){.store = store,
                     .from = from,
                     .list_name = g_strconcat("watched-", sum, NULL),
                     .taken = stamps_new(),
                     .fresh = stamps_new(),
                     .subject = g_strdup_printf("[%s]", from->section)};
    g_autofree char *path = g_build_filename(store->settings->spool, own->list_name, NULL),
                    *text = NULL;
    g_auto(GStrv) stamps =
        g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", -1);
    for (char **stamp = stamps; *stamp; stamp++)
        g_hash_table_add(own->taken, g_strdup(*stamp));
    node_log("%s: watches %s", own->subject, from->folder);
    g_thread_unref(g_thread_new("watcher", run, own));
}

void watchers_start(spool *store) {
    const GArray *all = store->settings->sources;
    for (guint n = 0; n < all->len; n++)
        if (g_array_index(all, source, n).folder)
            start(store, &g_array_index(all, source, n));
}

#include "node/intake.h"

#include "node/disk.h"
#include "node/log.h"
#include "node/marking.h"
#include "node/notice.h"
#include "node/outbox.h"
#include "support/text.h"

#include <fcntl.h>

enum { ID_LENGTH = 24 };

struct intake {
    spool *store;
    const source *from;
    GHashTable *added_to; /* of arrivals */
    int counts[INTAKE_UNREADABLE + 1];

    /* The file on its way in. */
    char *path;
    FILE *stream; /* NULL once it is refused */
    int64_t bytes, room;
};

intake *intake_begin(spool *store, const source *from) {
    intake *own = g_new(intake, 1);
    *own = (intake){.store = store, .from = from, .added_to = g_hash_table_new(NULL, NULL)};
    return own;
}

static void drop_file(intake *own) {
    g_clear_pointer(&own->stream, fclose);
    if (own->path)
        g_remove(own->path);
    g_clear_pointer(&own->path, g_free);
}

/* Some of the disk is kept free, so that the cases already accepted can be finished. */
static int64_t room_in(spool *store) {
    g_autoptr(GFile) folder = g_file_new_for_path(store->scratch);
    g_autoptr(GFileInfo) disk =
        g_file_query_filesystem_info(folder, G_FILE_ATTRIBUTE_FILESYSTEM_FREE, NULL, NULL);
    const int64_t unused =
        disk ? (int64_t)g_file_info_get_attribute_uint64(disk, G_FILE_ATTRIBUTE_FILESYSTEM_FREE)
             : 0;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&store->lock);
    return MIN(unused - store->settings->free_bytes, store->settings->spool_bytes - store->bytes);
}

void intake_start_file(intake *own) {
    drop_file(own);
    own->path = g_build_filename(own->store->scratch, "XXXXXX", NULL);
    const int descriptor = g_mkstemp_full(own->path, O_WRONLY | O_CLOEXEC, 0600);
    own->stream = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    own->bytes = 0;
    own->room = MIN(room_in(own->store), own->store->settings->instance_bytes);
}

void intake_write(void *data, const void *bytes, size_t count) {
    intake *own = data;
    own->bytes += (int64_t)count;
    if (own->stream && (own->bytes > own->room || fwrite(bytes, 1, count, own->stream) != count))
        drop_file(own);
}

static void note_arrival(intake *own, arrivals *arrived) {
    arrived->senders += g_hash_table_add(own->added_to, arrived);
    arrived->last = g_get_monotonic_time();
}

static bool store_image(intake *own, dicom_instance **image) {
    spool *store = own->store;
    g_autofree char *key = series_key(*image);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, (*image)->uid, -1);
    g_autofree char *folder = g_build_filename(store->images, key, NULL);
    g_free((*image)->path);
    const char *path = (*image)->path = g_strconcat(folder, G_DIR_SEPARATOR_S, name, ".dcm", NULL);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&store->lock);
    const int64_t replaced = disk_size(path);
    if ((!g_hash_table_contains(store->series, key) &&
         (g_mkdir_with_parents(folder, 0700) || !disk_sync(store->images, NULL))) ||
        g_rename(own->path, path))
        return false;
    stored_series *series = spool_add_image(store, g_steal_pointer(image), own->bytes - replaced);
    series_set_used(series, false);
    note_arrival(own, &series->arrived);
    g_clear_pointer(&locked, g_mutex_locker_free);
    return disk_sync(folder, NULL);
}

static char *case_id(const intake *own) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(own->path, FALSE, NULL);
    if (!file)
        return NULL;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)own->store->settings->rules_digest, -1);
    g_checksum_update(sum, (const guchar *)own->from->section, -1);
    g_checksum_update(sum, (const guchar *)g_mapped_file_get_contents(file),
                      (gssize)g_mapped_file_get_length(file));
    return g_strndup(g_checksum_get_string(sum), ID_LENGTH);
}

static bool store_set(intake *own, dicom_instance **set) {
    spool *store = own->store;
    g_autofree char *id = case_id(own);
    if (!id)
        return false;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&store->lock);
    stored_case *stored = spool_find_case(store, id);
    if (!stored || !(stored->attempt || stored->is_finished))
        outbox_forget(store, id);
    if (!stored && outbox_has(store, id, PARCEL_RESULT)) {
        node_log(CASE " came again, and is not filled twice", id);
        notice_post_page(
            store, id, "again", own->path, "SENT BEFORE",
            "This same file has just been answered, so it is not filled again. If the answer "
            "is lost, send it once more in a few minutes.");
        return true;
    }
    g_free((*set)->path);
    (*set)->path = spool_case_path(store, id, own->from->section);
    if (g_rename(own->path, (*set)->path))
        return false;
    if (!stored) {
        stored = spool_add_case(store, g_steal_pointer(set));
        node_log(CASE " came from [%s]", id, own->from->section);
    }
    stored->is_reported = false;
    stored->failed_at = 0;
    note_arrival(own, &stored->arrived);
    return disk_sync(store->cases_folder, NULL);
}

static void report_segmentation(intake *own) {
    g_autofree char *id = case_id(own);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&own->store->lock);
    if (id)
        notice_post_page(own->store, id, "segmentation", own->path, NOT_FILLED,
                         "This is a DICOM Segmentation. The node fills only RT Structure Sets.");
}

static intake_result store_file(intake *own) {
    if (own->bytes > own->store->settings->instance_bytes)
        return INTAKE_TOO_LARGE;
    if (!own->stream || fflush(own->stream) || g_fsync(fileno(own->stream)) ||
        fclose(g_steal_pointer(&own->stream)))
        return INTAKE_NO_ROOM;
    g_autoptr(dicom_item) file = dicom_open(own->path, NULL);
    g_autoptr(dicom_instance) instance = file ? instance_describe(file, own->path) : NULL;
    if (!instance)
        return INTAKE_UNREADABLE;
    if (instance->kind == INSTANCE_SEGMENTATION)
        report_segmentation(own);
    const bool is_slice = instance->kind == INSTANCE_IMAGE;
    if (!is_slice && (instance->kind != INSTANCE_STRUCTURE_SET || marking_is_own(file)))
        return INTAKE_PASSED_OVER;
    if (!*instance->uid || (is_slice && !*instance->series_uid))
        return INTAKE_UNREADABLE;
    return (is_slice ? store_image : store_set)(own, &instance) ? INTAKE_STORED : INTAKE_NO_ROOM;
}

intake_result intake_end_file(intake *own) {
    const intake_result result = store_file(own);
    drop_file(own);
    own->counts[result]++;
    return result;
}

const char *intake_refusal(intake_result result) {
    return result == INTAKE_NO_ROOM      ? "The node's spool or disk is full"
           : result == INTAKE_TOO_LARGE  ? "Larger than the node's instance-megabytes"
           : result == INTAKE_UNREADABLE ? "Truncated, damaged or without its UIDs"
                                         : NULL;
}

void intake_end(intake *own, bool is_cut_short) {
    drop_file(own);
    const int *counts = own->counts;
    if (counts[INTAKE_STORED] || counts[INTAKE_PASSED_OVER] || is_cut_short)
        node_log("[%s]: %d file%s stored, %d passed over%s", own->from->section,
                 counts[INTAKE_STORED], plural(counts[INTAKE_STORED]), counts[INTAKE_PASSED_OVER],
                 is_cut_short ? "; it broke off" : "");
    for (int result = INTAKE_NO_ROOM; result <= INTAKE_UNREADABLE; result++)
        if (counts[result]) {
            node_log("[%s]: %d refused: %s", own->from->section, counts[result],
                     intake_refusal(result));
            is_cut_short = true;
        }
    g_mutex_lock(&own->store->lock);
    GHashTableIter all;
    g_hash_table_iter_init(&all, own->added_to);
    for (void *data; g_hash_table_iter_next(&all, &data, NULL);) {
        arrivals *arrived = data;
        *arrived = (arrivals){arrived->senders - 1, g_get_monotonic_time(), is_cut_short};
    }
    g_mutex_unlock(&own->store->lock);
    g_hash_table_unref(own->added_to);
    g_free(own);
}

#include "node/courier.h"

#include "node/disk.h"
#include "node/log.h"
#include "node/outbox.h"

#include <errno.h>

enum { LOOK_MICROSECONDS = 50 * 1000, LONGEST_PAUSE = 60, SWEEP_SECONDS = 60 };

#define PAGE_ENDING ".slicefill.html"

typedef struct {
    const spool *store;
    const destination *to; /* NULL for the review folder */
    char *subject;         /* for the log */
    char *recipient;       /* its file in a parcel */
    char *trouble;
    GHashTable *tried; /* parcels that failed, and wait for the pause to end */
    int pause;         /* seconds */
    int64_t failed_at, swept_at;
} courier;

static GRWLock delivering;
static gint must_stop;

/* The same parcel always gets the same name, so a second delivery replaces the first. */
static send_result copy_to(const char *folder, const char *parcel, const char *content,
                           const char *ending, GError **error) {
    g_autoptr(GBytes) title = disk_read(parcel, PARCEL_TITLE), bytes = disk_read(parcel, content);
    if (!title || !bytes) {
        (void)FAIL(error, "the spool's copy cannot be read");
        return SEND_REFUSED;
    }
    g_autofree char *name =
        g_strdup_printf("%.*s %.8s%s", (int)g_bytes_get_size(title),
                        (const char *)g_bytes_get_data(title, NULL), name_of(parcel), ending);
    return disk_publish(folder, name, bytes, error) ? SEND_DONE : SEND_REFUSED;
}

static void strike_off(void *recipient) {
    g_remove(recipient);
}

static send_result deliver(const courier *own, const char *parcel, GError **error) {
    const node_settings *settings = own->store->settings;
    g_autofree char *set = g_build_filename(parcel, PARCEL_SET, NULL);
    g_autofree char *recipient = g_build_filename(parcel, own->recipient, NULL);
    G_GNUC_UNUSED g_autoptr(GRWLockReaderLocker) locked = g_rw_lock_reader_locker_new(&delivering);
    const send_result result =
        !own->to ? copy_to(settings->review_folder, parcel, PARCEL_PAGE, PAGE_ENDING, error)
        : own->to->folder
            ? copy_to(own->to->folder, parcel, PARCEL_SET, ".dcm", error)
            : network_send(settings->title, &own->to->peer, set, strike_off, recipient, error);
    if (result != SEND_DONE)
        return result;
    if (g_remove(recipient) && errno != ENOENT && !disk_failure(error))
        return SEND_REFUSED;
    disk_sync(parcel, NULL);
    node_log(CASE ": %s delivered to %s", name_of(parcel), strchr(name_of(parcel), '.') + 1,
             own->subject);
    return SEND_DONE;
}

static void make_round(courier *own) {
    if (seconds_since(own->failed_at) > own->pause)
        g_hash_table_remove_all(own->tried);
    g_autoptr(GPtrArray) parcels = disk_list(own->store->outbox);
    send_result result = SEND_DONE;
    bool has_failed = false;
    for (guint n = 0; n < parcels->len && !g_atomic_int_get(&must_stop); n++) {
        const char *parcel = parcels->pdata[n];
        if (g_hash_table_contains(own->tried, parcel) || !disk_has(parcel, own->recipient))
            continue;
        if (result != SEND_UNREACHABLE) {
            g_autoptr(GError) error = NULL;
            result = deliver(own, parcel, &error);
            log_trouble(&own->trouble, own->subject, error ? error->message : NULL);
        }
        if (result == SEND_DONE)
            own->pause = 0;
        else
            has_failed |= g_hash_table_add(own->tried, g_strdup(parcel));
    }
    if (has_failed) {
        own->pause = CLAMP(2 * own->pause, 1, LONGEST_PAUSE);
        own->failed_at = g_get_monotonic_time();
    }
}

static void sweep_pages(courier *own) {
    const node_settings *settings = own->store->settings;
    g_autoptr(GPtrArray) paths = disk_list(settings->review_folder);
    for (guint n = 0; n < paths->len; n++)
        if (g_str_has_suffix(paths->pdata[n], PAGE_ENDING) &&
            disk_age(paths->pdata[n]) > settings->keep_seconds)
            g_remove(paths->pdata[n]);
    own->swept_at = g_get_monotonic_time();
}

static void *run(void *data) {
    courier *own = data;
    const char *folder = own->to ? own->to->folder : own->store->settings->review_folder;
    /* It is not made here: that would hide a share that is not mounted. */
    if (folder && !g_file_test(folder, G_FILE_TEST_IS_DIR))
        log_trouble(&own->trouble, own->subject, "the folder is not there; make or mount it");
    for (;; g_usleep(LOOK_MICROSECONDS)) {
        if (!own->to && (!own->swept_at || seconds_since(own->swept_at) > SWEEP_SECONDS))
            sweep_pages(own);
        make_round(own);
    }
    return NULL;
}

static void start(const spool *store, const destination *to) {
    courier *own = g_new(courier, 1);
    *own = (courier){.store = store,
                     .to = to,
                     .subject = to ? g_strdup_printf("[destination %s]", to->name)
                                   : g_strdup("review-folder"),
                     .recipient = to ? g_strconcat(FOR_DESTINATION, to->name, NULL)
                                     : g_strdup(FOR_REVIEW_FOLDER),
                     .tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_thread_unref(g_thread_new("courier", run, own));
}

void couriers_start(spool *store) {
    const GArray *all = store->settings->destinations;
    for (guint n = 0; n < all->len; n++)
        start(store, &g_array_index(all, destination, n));
    if (store->settings->review_folder)
        start(store, NULL);
}

void couriers_stop(void) {
    g_atomic_int_set(&must_stop, true);
    g_rw_lock_writer_lock(&delivering);
}

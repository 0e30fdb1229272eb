#include "node/schedule.h"

#include "node/attempt.h"
#include "node/disk.h"
#include "node/log.h"
#include "node/marking.h"
#include "node/notice.h"
#include "node/outbox.h"
#include "node/readiness.h"

enum { MOST_CRASHES = 3, PAUSE_SECONDS = 3 };

static void postpone(stored_case *own, const char *cause) {
    if (!own->not_before)
        node_log(CASE ": will be tried again: %s", own->id, cause);
    own->not_before = g_get_monotonic_time() + (int64_t)PAUSE_SECONDS * G_USEC_PER_SEC;
}

static void report(spool *store, stored_case *own, const source *from, const char *brief,
                   const char *reason) {
    g_autoptr(GError) error = NULL;
    own->is_reported = notice_post(store, own, from, brief, reason, &error);
    if (!own->is_reported)
        postpone(own, error->message);
}

static void report_waiting(spool *store, stored_case *own, const source *from,
                           const scan_match *match) {
    g_autofree char *brief =
        match->kind == MATCH_OTHER_PATIENT ? g_strdup("its images have another patient ID")
        : match->kind < MATCH_FRAME        ? g_strdup("its images have not arrived")
        : match->is_ambiguous              ? g_strdup("several series fit it")
                                           : g_strdup_printf("%u of its %u images have not arrived",
                                                             match->missing, match->listed);
    g_autofree char *reason = g_strdup_printf(
        "This structure set is not filled, because %s. %s", brief,
        match->is_ambiguous && match->kind >= MATCH_FRAME
            ? "Export it with references to its images."
            : "Send the series that it was drawn on, whole, and it will be filled.");
    report(store, own, from, brief, reason);
    if (own->is_reported)
        node_log(CASE ": not filled: %s", own->id, brief);
}

static int count_attempts(const spool *store) {
    int count = 0;
    for (guint n = 0; n < store->cases->len; n++)
        count += ((const stored_case *)store->cases->pdata[n])->attempt != NULL;
    return count;
}

static void start_attempt(spool *store, stored_case *own, const stored_series *images) {
    g_autoptr(GError) error = NULL;
    own->attempt =
        attempt_start(store->settings, store->scratch, own->set->path, images->folder, &error);
    if (!own->attempt)
        postpone(own, error->message);
}

static void advance_waiting(spool *store, stored_case *own, const source *from) {
    const node_settings *settings = store->settings;
    const scan_match match = catalogue_match(store->catalogue, own->set);
    const stored_series *images =
        match.series ? g_hash_table_lookup(store->series, match.series->key) : NULL;
    if (own->failed_at) { /* it gets another try with new images, or after a restart */
        if (!images || images->arrived.last < own->failed_at ||
            !is_quiet_for(&images->arrived, SETTLING_SECONDS))
            return;
        own->failed_at = own->crashes = 0;
    }
    if (images && is_all_there(settings, own, &match, images)) {
        own->is_reported = false;
        if (count_attempts(store) < settings->fills)
            start_attempt(store, own, images);
    } else if (!own->is_reported && is_quiet_for(&own->arrived, settings->wait_seconds) &&
               (!images || is_quiet_for(&images->arrived, settings->wait_seconds))) {
        report_waiting(store, own, from, &match);
    }
}

/* The result is posted while its page is still being made. After a restart it may be there. */
static bool collect(spool *store, stored_case *own, const source *from, const char *kind,
                    GError **error) {
    if (!disk_has(own->attempt->folder, kind) || outbox_has(store, own->id, kind))
        return true;
    g_autofree char *parcel = g_build_filename(own->attempt->folder, kind, NULL);
    if (g_str_equal(kind, PARCEL_RESULT))
        node_log(CASE ": %s in %.1f s", own->id,
                 disk_has(parcel, PARCEL_SET) ? "filled"
                                              : "found to be an earlier result, unchanged,",
                 seconds_since(own->attempt->started));
    return outbox_post(store, parcel, own->id, kind, from, error);
}

static void fail(spool *store, stored_case *own, const source *from, const char *reason) {
    if (outbox_has(store, own->id, PARCEL_RESULT)) {
        notice_post_page(store, own->id, PARCEL_REVIEW, own->set->path, "NO PAGE",
                         "The structure set was filled, but its review page could not be made.");
        own->is_finished = true;
        return;
    }
    report(store, own, from, reason, reason);
    if (own->is_reported) {
        node_log(CASE ": not filled; its notice says why", own->id);
        own->failed_at = own->attempt->started;
    }
}

static void judge_failure(spool *store, stored_case *own, const source *from, attempt_state state) {
    g_autoptr(GBytes) stated = disk_read(own->attempt->folder, REASON_FILE);
    if (state == ATTEMPT_NO_ROOM)
        postpone(own, "the spool cannot be written");
    else if (state == ATTEMPT_TOO_SLOW)
        fail(store, own, from, "it took longer than the node's fill-seconds");
    else if (stated)
        fail(store, own, from, g_bytes_get_data(stated, NULL));
    else if (++own->crashes < MOST_CRASHES)
        postpone(own, "the fill was ended");
    else
        fail(store, own, from, "the fill crashed or ran out of memory");
}

static void advance_attempt(spool *store, stored_case *own, const source *from) {
    const attempt_state state = attempt_state_of(own->attempt, store->settings);
    const bool is_whole = disk_has(own->attempt->folder, PARCEL_REVIEW);
    g_autoptr(GError) error = NULL;
    if (!collect(store, own, from, PARCEL_RESULT, &error) ||
        (is_whole && !collect(store, own, from, PARCEL_REVIEW, &error)))
        postpone(own, error->message);
    else if (is_whole)
        own->is_finished = true;
    else if (state != ATTEMPT_RUNS)
        judge_failure(store, own, from, state);
    else
        return;
    if (own->is_finished)
        series_set_used(g_hash_table_lookup(store->series, own->attempt->series_key), true);
    g_clear_pointer(&own->attempt, attempt_free);
}

static void advance(spool *store, stored_case *own) {
    const source *from = settings_source(store->settings, own->source_section);
    if (!from && !own->is_reported) {
        node_log(CASE ": waits, since the settings no longer have [%s]", own->id,
                 own->source_section);
        own->is_reported = true;
    }
    if (own->attempt)
        advance_attempt(store, own, from);
    else if (from && !own->is_finished && g_get_monotonic_time() >= own->not_before)
        advance_waiting(store, own, from);
    if (own->arrived.senders || own->attempt)
        return;
    const bool is_given_up =
        own->is_reported && disk_age(own->set->path) > store->settings->keep_seconds;
    if (is_given_up)
        node_log(CASE ": not filled within keep-hours, and deleted", own->id);
    if (is_given_up || own->is_finished)
        spool_remove_case(store, own);
}

void schedule_advance(spool *store) {
    g_autoptr(GPtrArray) cases = g_ptr_array_copy(store->cases, NULL, NULL);
    for (guint n = 0; n < cases->len; n++)
        advance(store, cases->pdata[n]);
}

static bool is_needed(const spool *store, const image_series *series) {
    for (guint n = 0; n < store->cases->len; n++) {
        const stored_case *own = store->cases->pdata[n];
        if ((own->attempt && g_str_equal(own->attempt->series_key, series->key)) ||
            catalogue_match(store->catalogue, own->set).series == series)
            return true;
    }
    return false;
}

void schedule_delete_images(spool *store) {
    g_autoptr(GList) all = g_hash_table_get_values(store->series);
    for (const GList *link = all; link; link = link->next) {
        stored_series *own = link->data;
        const int kept =
            own->is_used ? store->settings->keep_images_seconds : store->settings->keep_seconds;
        if (own->arrived.senders || disk_age(own->folder) < kept || is_needed(store, own->series))
            continue;
        node_log("a series of %u images is deleted", g_hash_table_size(own->series->images));
        spool_remove_series(store, own);
    }
}

void schedule_stop(spool *store) {
    for (guint n = 0; n < store->cases->len; n++)
        g_clear_pointer(&((stored_case *)store->cases->pdata[n])->attempt, attempt_free);
}

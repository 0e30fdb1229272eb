#include "node/outbox.h"

#include "node/disk.h"
#include "node/log.h"
#include "node/notice.h"
#include "storage/folders.h"

char *parcel_pack(const char *parent, const char *title, GBytes *set, GBytes *page,
                  GError **error) {
    g_autofree char *parcel = disk_new_folder(parent, error);
    g_autoptr(GBytes) text = g_bytes_new(title, strlen(title));
    if (parcel && disk_write(parcel, PARCEL_TITLE, text, error) &&
        (!set || disk_write(parcel, PARCEL_SET, set, error)) &&
        (!page || disk_write(parcel, PARCEL_PAGE, page, error)))
        return g_steal_pointer(&parcel);
    if (parcel)
        remove_tree(parcel);
    return NULL;
}

bool outbox_has(const spool *store, const char *id, const char *kind) {
    g_autofree char *name = g_strconcat(id, ".", kind, NULL);
    return disk_has(store->outbox, name) || disk_has(store->done, name);
}

void outbox_forget(const spool *store, const char *id) {
    g_autofree char *result =
        g_strconcat(store->done, G_DIR_SEPARATOR_S, id, "." PARCEL_RESULT, NULL);
    const bool is_all_over = disk_age(result) > store->settings->repeat_seconds;
    g_autoptr(GPtrArray) receipts = disk_list(store->done);
    for (guint n = 0; n < receipts->len; n++)
        if (g_str_has_prefix(name_of(receipts->pdata[n]), id) &&
            (is_all_over || disk_age(receipts->pdata[n]) > store->settings->repeat_seconds))
            remove_tree(receipts->pdata[n]);
}

static bool address(const char *parcel, const char *recipient, GError **error) {
    return disk_has(parcel, recipient) || disk_write(parcel, recipient, NULL, error);
}

bool outbox_post(spool *store, const char *parcel, const char *id, const char *kind,
                 const source *from, GError **error) {
    for (char **to = disk_has(parcel, PARCEL_SET) ? from->send_to : NULL; to && *to; to++) {
        g_autofree char *recipient = g_strconcat(FOR_DESTINATION, *to, NULL);
        if (!address(parcel, recipient, error))
            return false;
    }
    if (store->settings->review_folder && disk_has(parcel, PARCEL_PAGE) &&
        !address(parcel, FOR_REVIEW_FOLDER, error))
        return false;
    g_autofree char *name = g_strconcat(id, ".", kind, NULL);
    g_autofree char *path = g_build_filename(store->outbox, name, NULL);
    return disk_sync(parcel, error) && disk_move(parcel, path, error);
}

/* The name of a recipient's file; NULL if all have had the parcel. */
static char *waiting_recipient(const char *parcel, const char *prefix) {
    g_autoptr(GPtrArray) paths = disk_list(parcel);
    for (guint n = 0; n < paths->len; n++)
        if (g_str_has_prefix(name_of(paths->pdata[n]), prefix))
            return g_strdup(name_of(paths->pdata[n]));
    return NULL;
}

static void retire(spool *store, const char *parcel) {
    /* The recipients go first, so that none is left with nothing to send. */
    for (const char *const *prefix = (const char *[]){FOR_ANYONE, "", NULL}; *prefix; prefix++) {
        g_autoptr(GPtrArray) paths = disk_list(parcel);
        for (guint n = 0; n < paths->len; n++)
            if (g_str_has_prefix(name_of(paths->pdata[n]), *prefix))
                g_remove(paths->pdata[n]);
    }
    g_autofree char *receipt = g_build_filename(store->done, name_of(parcel), NULL);
    disk_move(parcel, receipt, NULL);
}

static void report_late(spool *store, const char *parcel, const char *kind, const char *verdict,
                        const char *outlook) {
    g_autofree char *recipient = waiting_recipient(parcel, FOR_DESTINATION);
    if (!recipient)
        return;
    g_autofree char *id = g_strndup(name_of(parcel), strcspn(name_of(parcel), "."));
    g_autofree char *set = g_build_filename(parcel, PARCEL_SET, NULL);
    g_autofree char *text = g_strdup_printf("%s has not taken the answer to this structure set. %s",
                                            recipient + strlen(FOR_DESTINATION), outlook);
    notice_post_page(store, id, kind, set, verdict, text);
}

static void tidy_parcel(spool *store, const char *parcel) {
    g_autofree char *recipient = waiting_recipient(parcel, FOR_ANYONE);
    g_autofree char *title = g_build_filename(parcel, PARCEL_TITLE, NULL);
    const double age = disk_age(title);
    /* After the node itself was off, each parcel first gets its chance. */
    if (recipient && age > store->settings->retry_seconds &&
        seconds_since(store->opened) > store->settings->wait_seconds) {
        node_log(CASE ": not delivered within retry-days, and deleted", name_of(parcel));
        report_late(store, parcel, "lost", "NOT DELIVERED",
                    "The node has given up and deleted it.");
    } else if (recipient) {
        if (age > store->settings->wait_seconds)
            report_late(store, parcel, "late", "DELAYED", "The node keeps trying.");
        return;
    }
    retire(store, parcel);
}

void outbox_tidy(spool *store) {
    g_autoptr(GPtrArray) parcels = disk_list(store->outbox), receipts = disk_list(store->done);
    for (guint n = 0; n < parcels->len; n++)
        tidy_parcel(store, parcels->pdata[n]);
    for (guint n = 0; n < receipts->len; n++)
        if (disk_age(receipts->pdata[n]) > store->settings->keep_seconds)
            remove_tree(receipts->pdata[n]);
}

#include "node/notice.h"

#include "fill/review_page.h"
#include "node/marking.h"
#include "node/outbox.h"
#include "storage/folders.h"

static bool post(spool *store, const char *id, const char *kind, const source *from,
                 const char *title, const char *text, GBytes *set, GError **error) {
    g_autoptr(GBytes) page = review_notice(title, (const char *[]){text, NULL});
    g_autofree char *parcel = parcel_pack(store->scratch, title, set, page, error);
    const bool done = parcel && outbox_post(store, parcel, id, kind, from, error);
    if (parcel && !done)
        remove_tree(parcel);
    return done;
}

bool notice_post(spool *store, const stored_case *own, const source *from, const char *brief,
                 const char *reason, GError **error) {
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, reason, -1);
    g_autofree char *kind = g_strdup_printf("notice-%.4s", sum);
    if (outbox_has(store, own->id, kind))
        return true;
    g_autoptr(dicom_item) file = dicom_open(own->set->path, error);
    if (!file)
        return false;
    g_autofree char *title = title_of(file, NOT_FILLED);
    marking_make_notice(file, brief, reason);
    g_autofree char *contours = contours_digest(file);
    g_autoptr(GBytes) set = marking_seal(file, contours, error);
    return set && post(store, own->id, kind, from, title, reason, set, error);
}

void notice_post_page(spool *store, const char *id, const char *kind, const char *set_path,
                      const char *verdict, const char *text) {
    if (!store->settings->review_folder || outbox_has(store, id, kind))
        return;
    g_autoptr(dicom_item) file = set_path ? dicom_open(set_path, NULL) : NULL;
    g_autofree char *title = title_of(file, verdict);
    post(store, id, kind, NULL, title, text, NULL, NULL);
}

#include "dicom/matching.h"

char *series_key(const dicom_instance *image) {
    g_autofree char *both = g_strconcat(image->series_uid, "\n", image->patient_id, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
}

static void free_series(void *data) {
    image_series *series = data;
    g_free(series->key);
    g_free(series->patient_id);
    g_free(series->uid);
    g_free(series->frame_uid);
    g_hash_table_unref(series->images);
    g_free(series);
}

GHashTable *catalogue_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_series);
}

image_series *catalogue_add(GHashTable *catalogue, dicom_instance *image) {
    g_autofree char *key = series_key(image);
    image_series *series = g_hash_table_lookup(catalogue, key);
    if (!series) {
        series = g_new(image_series, 1);
        *series = (image_series){
            g_steal_pointer(&key), g_strdup(image->patient_id), g_strdup(image->series_uid),
            g_strdup(image->frame_uid),
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)instance_free)};
        g_hash_table_insert(catalogue, series->key, series);
    }
    g_hash_table_replace(series->images, image->uid, image);
    return series;
}

static guint count_missing(const scan_reference *reference, const image_series *series) {
    guint missing = 0;
    GHashTableIter listed;
    g_hash_table_iter_init(&listed, reference->image_uids);
    for (void *uid; g_hash_table_iter_next(&listed, &uid, NULL);)
        missing += !g_hash_table_contains(series->images, uid);
    return missing;
}

static match_kind judge(const dicom_instance *labels, guint index, const image_series *series) {
    const scan_reference *reference = &g_array_index(labels->references, scan_reference, index);
    const guint listed = g_hash_table_size(reference->image_uids);
    const bool is_same_patient = g_str_equal(labels->patient_id, series->patient_id);
    const bool is_named =
        (*reference->series_uid && g_str_equal(reference->series_uid, series->uid)) ||
        (is_same_patient && count_missing(reference, series) < listed);
    if (is_named)
        return !is_same_patient ? MATCH_OTHER_PATIENT : index ? MATCH_LESSER_SCAN : MATCH_NAMED;
    if (!is_same_patient || !*series->frame_uid ||
        !g_str_equal(reference->frame_uid, series->frame_uid))
        return MATCH_NONE;
    return *reference->series_uid || listed || index ? MATCH_SAME_FRAME : MATCH_FRAME;
}

scan_match catalogue_match(GHashTable *catalogue, const dicom_instance *labels) {
    const scan_reference *references = (const scan_reference *)labels->references->data;
    const guint listed = g_hash_table_size(references->image_uids);
    scan_match best = {.listed = listed, .missing = listed};
    for (guint n = 0; n < labels->references->len; n++) {
        const match_kind before = best.kind;
        GHashTableIter all;
        g_hash_table_iter_init(&all, catalogue);
        for (void *series; g_hash_table_iter_next(&all, NULL, &series);) {
            const match_kind kind = judge(labels, n, series);
            if (kind <= before || kind < best.kind)
                continue;
            const guint missing = count_missing(&references[n], series);
            if (kind > best.kind || missing < best.missing)
                best = (scan_match){kind, series, false,
                                    g_hash_table_size(references[n].image_uids), missing};
            else if (missing == best.missing)
                best.is_ambiguous = true;
        }
    }
    return best;
}

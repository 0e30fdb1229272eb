#include "fill/replacing.h"

#include "files/volume_file.h"
#include "fill/earlier_fill.h"
#include "fill/filling.h"
#include "formats/format.h"
#include "support/text.h"

/* A hash, since a path may name the patient. */
static char *source_of(const volume_file *labels) {
    g_autofree char *path = canonical_path(labels->path, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, path, -1);
}

static size_t count_filled_labels(const json_t *record) {
    size_t i, j, count = 0;
    const json_t *entry, *axis;
    json_array_foreach(json_object_get(record, "labels"), i, entry) {
        const char *voxels =
            json_string_value(json_object_get(json_object_get(entry, "voxels"), "generated"));
        bool is_filled = voxels && *voxels;
        json_array_foreach(json_object_get(entry, "axes"), j, axis) {
            is_filled |= !voxels && json_array_size(json_object_get(axis, "generated"));
        }
        count += is_filled;
    }
    return count;
}

/* A file that is as a fill wrote it holds nothing of its own, if that fill's input is still to be
 * had: it was a first fill, this one reads the same file, or this one refills from it. */
static bool is_spare(const volume_file *old, const labels_survey *found, const volume_file *labels,
                     const char *refill_path) {
    const json_t *output = json_object_get(old->record, "output");
    if (!old->record || found->followed != count_filled_labels(old->record) ||
        (output && report_checksum(output, "checksum") != found->checksum))
        return false;
    g_autofree char *source = source_of(labels);
    g_autofree char *beside = g_strconcat(old->path, RECORD_ENDING, NULL);
    return json_is_true(json_object_get(output, "first")) ||
           !g_strcmp0(json_string_value(json_object_get(output, "source")), source) ||
           (refill_path &&
            (is_same_file(refill_path, old->path) || is_same_file(refill_path, beside)));
}

/* Checksums are of shapes alone, since some formats number labels anew. Others must keep them. */
static bool has_same_values(const volume_file *old, const volume_file *labels) {
    if (old->names->len || labels->names->len || old->type != labels->type ||
        old->is_interleaved != labels->is_interleaved)
        return true;
    return volume_byte_count(old) == volume_byte_count(labels) &&
           !memcmp(voxels_in(old->voxels), voxels_in(labels->voxels), volume_byte_count(old));
}

static bool is_unnamed_label(const char *name) {
    return g_regex_match_simple("^Label -?[0-9]+$", name, G_REGEX_RAW, 0);
}

/* Hashes of what people make but voxels do not show: names, points, and contours on other scans. */
static json_t *extras_of(const volume_file *volume, bool with_names) {
    json_t *extras = json_array();
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        if (with_names && *named->name && !is_unnamed_label(named->name))
            json_array_append_new(extras, json_integer(g_str_hash(named->name)));
        if (named->unread)
            json_array_append_new(extras, json_integer(named->unread));
    }
    return extras;
}

static void add_each(GHashTable *set, const json_t *extras) {
    for (size_t n = 0; n < json_array_size(extras); n++)
        g_hash_table_add(set, GUINT_TO_POINTER(json_integer_value(json_array_get(extras, n))));
}

/* Each must be in this fill too, or among the `spare` ones, which may be NULL. */
static bool keeps_extras(const volume_file *old, const volume_file *labels, const json_t *spare) {
    /* DICOM shortens the names that it gets from other formats. */
    const bool with_names = !labels->names->len || !is_dicom(old->path) || is_dicom(labels->path);
    g_autoptr(json_t) found = extras_of(old, with_names), own = extras_of(labels, true);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    add_each(known, own);
    add_each(known, spare);
    const guint count = g_hash_table_size(known);
    add_each(known, found);
    return g_hash_table_size(known) == count;
}

static bool loses_nothing(const volume_file *old, const volume_file *labels,
                          const char *refill_path) {
    g_autoptr(slicefill_context) context = slicefill_context_create(1);
    labels_survey found, own;
    if (!labels_survey_take(context, old, &found, NULL))
        return false;
    if (!found.checksum && !old->is_drawn_on_z)
        return true;
    if (!found.checksum || is_spare(old, &found, labels, refill_path))
        return keeps_extras(old, labels,
                            json_object_get(json_object_get(old->record, "output"), "extras"));
    if (!keeps_extras(old, labels, NULL) || !labels_survey_take(context, labels, &own, NULL))
        return false;
    return (found.checksum == own.checksum && has_same_values(old, labels)) ||
           (found.drawing == own.drawing && found.erased == own.erased);
}

bool replacing_check(const volume_file *labels, const char *output_path, const char *refill_path,
                     bool is_forced, GError **error) {
    json_t *output = json_object_get(labels->record, "output");
    if (is_same_file(labels->path, output_path)) { /* the output is then the drawing's only copy */
        json_object_del(output, "first");
        return true;
    }
    g_autofree char *source = source_of(labels);
    if (!json_is_true(json_object_get(output, "first")))
        json_object_set_new(output, "source", json_string(source));
    if (labels->names->len)
        json_object_set_new(output, "extras", extras_of(labels, true));
    if (is_forced || !g_file_test(output_path, G_FILE_TEST_IS_REGULAR))
        return true;
    g_autoptr(volume_file) old = labels_read_like(labels, output_path, NULL);
    /* Contours on another scan, or an output that was saved in a way that this program cannot
     * read, are someone's work all the same. */
    g_autoptr(json_t) beside = old ? NULL : record_beside(output_path);
    if (!old && !beside && !has_dicom_mark(output_path))
        return true;
    if (old && loses_nothing(old, labels, refill_path))
        return true;
    if (beside)
        return FAIL(error,
                    "%s: has been changed since it was filled, and cannot be read now; "
                    "--force overwrites it",
                    output_path);
    if (old && old->record)
        return FAIL(error,
                    "%s: has been changed since it was filled, or holds corrections. To keep "
                    "them, fill that file with --refill; --force overwrites it",
                    output_path);
    return FAIL(
        error,
        "%s: holds other contours than this fill gives, and no record tells whether they "
        "are corrections, as --refill would need. Choose another name; --force overwrites it",
        output_path);
}

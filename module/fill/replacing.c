#include "fill/replacing.h"

#include "files/volume_file.h"
#include "fill/earlier_fill.h"
#include "fill/filling.h"
#include "formats/format.h"
#include "support/text.h"
#include "volume/layers.h"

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

static bool is_unnamed_label(const char *name) {
    return g_regex_match_simple("^Label -?[0-9]+$", name, G_REGEX_RAW, 0);
}

typedef struct {
    const volume_file *volume;
    bool by_name;
    int frame;
    int64_t label;     /* of the last run */
    uint64_t identity; /* of that label */
    uint64_t sum;
} labelling_hash;

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* What a structure goes by in every format. A layer is no part of that, but a time point is. */
static uint64_t identity_of(const labelling_hash *hash, int64_t label) {
    const char *name = hash->by_name ? volume_label_name(hash->volume, hash->frame, label) : NULL;
    uint64_t identity = label;
    if (name && is_unnamed_label(name)) {
        identity = g_ascii_strtoll(strchr(name, ' '), NULL, 10);
    } else if (name && *name) {
        g_autofree char *written = text_printable(name);
        identity = g_str_hash(written);
    }
    return mix(mix(1, identity), hash->volume->is_layered ? 0 : hash->frame);
}

static void add_run(void *user, voxel_run run) {
    labelling_hash *hash = user;
    if (run.label != hash->label)
        hash->identity = identity_of(hash, run.label);
    hash->label = run.label;
    const uint64_t place = (uint64_t)run.start[2] << 32 | run.start[1] << 16 | run.start[0];
    hash->sum += mix(mix(hash->identity, place), run.length);
}

/* A hash of which structure has which voxels. The library's checksums are of shapes alone. */
static uint64_t labelling_of(const volume_file *volume, bool by_name) {
    labelling_hash hash = {.volume = volume, .by_name = by_name};
    for (; hash.frame < volume->frames; hash.frame++) {
        const slicefill_volume voxels = volume_frame(volume, hash.frame);
        hash.label = 0;
        voxels_each_run(&voxels, add_run, &hash);
    }
    return hash.sum;
}

/* That of the file that the labels will be; 0 if its writer makes up names, or shortens them. */
static uint64_t labelling_as_written(const volume_file *labels, const char *path) {
    if (labels->names->len ? is_dicom(path) && !is_dicom(labels->path) : labels->is_layered)
        return 0;
    const bool loses_names = volume_loses_names(labels, path);
    g_autoptr(volume_file) packed = /* which may number them anew */
        loses_names && labels->frames > 1 ? layers_pack(labels, false, NULL) : NULL;
    return labelling_of(packed ? packed : labels, !loses_names);
}

/* Also true if the record does not tell. */
static bool has_labelling(const json_t *record, uint64_t labelling) {
    const uint64_t noted = report_checksum(json_object_get(record, "output"), "labelling");
    return !noted || noted == labelling;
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
    const json_t *output = json_object_get(old->record, "output");
    const uint64_t labelling = labelling_of(old, true);
    const bool is_relabelled = report_checksum(output, "checksum") == found.checksum &&
                               !has_labelling(old->record, labelling);
    if (!found.checksum || (!is_relabelled && is_spare(old, &found, labels, refill_path)))
        return keeps_extras(old, labels, json_object_get(output, "extras"));
    if (!keeps_extras(old, labels, NULL) || !labels_survey_take(context, labels, &own, NULL))
        return false;
    if (found.checksum == own.checksum)
        return has_labelling(labels->record, labelling);
    return !is_relabelled && found.drawing == own.drawing && found.erased == own.erased;
}

static bool check_labels(const volume_file *labels, const char *output_path,
                         const char *refill_path, bool is_forced, GError **error) {
    json_t *output = json_object_get(labels->record, "output");
    const uint64_t labelling = labelling_as_written(labels, output_path);
    if (labelling)
        json_object_set_new(output, "labelling", json_sprintf("%016" PRIx64, labelling));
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

typedef struct {
    const char *output_path;
    size_t earlier; /* files that were queued before */
    const char *path;
    GBytes *content;
} voxel_file;

static void count_file(void *count, G_GNUC_UNUSED const char *path, G_GNUC_UNUSED GBytes *head,
                       G_GNUC_UNUSED GBytes *tail) {
    ++*(size_t *)count;
}

static void find_voxel_file(void *user, const char *path, GBytes *head,
                            G_GNUC_UNUSED GBytes *tail) {
    voxel_file *file = user;
    if (file->earlier) {
        file->earlier--;
    } else if (!g_str_equal(path, file->output_path) && !g_str_has_suffix(path, RECORD_ENDING)) {
        file->path = path;
        file->content = head;
    }
}

/* A header that is renamed still points to its voxel file, which only the output's own may lose. */
static bool check_voxel_file(const volume_file *labels, const voxel_file *file, GError **error) {
    if (!file->path || !g_file_test(file->path, G_FILE_TEST_IS_REGULAR))
        return true;
    g_autoptr(GBytes) present = payload_map(file->path, 0, NULL);
    if (present && (!g_bytes_get_size(present) || g_bytes_equal(present, file->content)))
        return true;
    g_autoptr(volume_file) old = labels_read_like(labels, file->output_path, NULL);
    return (old && old->voxel_path && is_same_file(old->voxel_path, file->path)) ||
           FAIL(error,
                "%s: would replace %s, which may hold the voxels of another header. Choose "
                "another name; --force overwrites it",
                file->output_path, file->path);
}

bool replacing_write(const volume_file *labels, const char *output_path, const char *refill_path,
                     bool is_forced, output_set *outputs, GError **error) {
    voxel_file file = {.output_path = output_path};
    outputs_each(outputs, count_file, &file.earlier);
    if (!check_labels(labels, output_path, refill_path, is_forced, error) ||
        !volume_write(labels, output_path, outputs, error))
        return false;
    outputs_each(outputs, find_voxel_file, &file);
    return outputs_check(outputs, file.path, error) &&
           (is_forced || check_voxel_file(labels, &file, error));
}

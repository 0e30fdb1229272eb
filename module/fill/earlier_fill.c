#include "fill/earlier_fill.h"

#include "files/volume_file.h"
#include "support/text.h"

volume_file *labels_read_like(const volume_file *like, const char *path, GError **error) {
    g_autoptr(volume_file) volume = volume_new(path, ROLE_LABELS);
    volume->scan = like->scan;
    return volume_load(volume, error) ? g_steal_pointer(&volume) : NULL;
}

static json_t *find_record(const volume_file *labels, const char *path, GError **error) {
    g_autofree char *stem = path ? volume_stem(path) : NULL;
    const bool is_labels = path && (stem || is_dicom(path));
    /* A segmentation's tags may be newer than what lies beside it. */
    json_t *beside = path && !(has_ending(path, ".nrrd") && g_file_test(path, G_FILE_TEST_EXISTS))
                         ? record_beside(path)
                         : NULL;
    if (beside)
        return beside;
    if (path && !is_labels) {
        json_t *record = record_load(path, labels, error);
        if (!record)
            (void)BLAME(error, path);
        return record;
    }
    g_autoptr(volume_file) earlier = path ? labels_read_like(labels, path, error) : NULL;
    if (path && !(labels = earlier))
        return NULL;
    if (!labels->record)
        (void)FAIL(error, "%s: has no record of a fill, in it or beside it%s", labels->path,
                   path ? "" : "; name the earlier output with --refill-from");
    return json_incref(labels->record);
}

slicefill_record *earlier_fill_open(volume_file *labels, const char *path, GError **error) {
    json_decref(labels->earlier_record);
    labels->earlier_record = find_record(labels, path, error);
    if (!labels->earlier_record)
        return NULL;
    slicefill_record *record = record_open(labels->earlier_record, labels, error);
    if (!record) {
        (void)BLAME(error, path ? path : labels->path);
        return NULL;
    }
    const char *name;
    for (size_t n = 0; (name = slicefill_record_unmatched(record, n)); n++)
        print_line(stderr,
                   "slicefill: %s: \"%s\" of the earlier fill is not found; if it was renamed "
                   "or moved, all its slices now count as drawn",
                   labels->path, name);
    return record;
}

bool earlier_fill_check_followed(const volume_file *labels, json_t *report, GError **error) {
    const char *cause = NULL;
    for (int frame = 0; frame < labels->frames; frame++) {
        size_t n;
        json_t *label;
        json_array_foreach(json_object_get(report_of_frame(report, frame), "labels"), n, label) {
            const json_t *edits = json_object_get(label, "edits");
            const char *lost = json_string_value(json_object_get(edits, "lost"));
            if (edits && (!lost || g_str_equal(lost, "edits")))
                return true;
            cause = lost ? lost : cause;
        }
    }
    return !cause || FAIL(error, "%s: %s, so it cannot be refilled", labels->path,
                          g_str_equal(cause, "grid")
                              ? "has been resampled onto another grid since the earlier fill"
                              : "its record of the earlier fill is damaged");
}

uint64_t report_checksum(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? g_ascii_strtoull(text, NULL, 16) : 0;
}

static bool survey_frame(slicefill_context *context, slicefill_record *record,
                         const volume_file *labels, int frame, labels_survey *survey,
                         GError **error) {
    const slicefill_volume voxels = volume_frame(labels, frame);
    const char *text;
    slicefill_error cause;
    if (slicefill_record_compare(context, record, frame, &voxels, &text, &cause) != SLICEFILL_OK)
        return FAIL(error, "%s: %s", labels->path, cause.message);
    g_autoptr(json_t) found = json_loads(text, 0, NULL);
    survey->checksum += report_checksum(found, "checksum");
    survey->drawing += report_checksum(found, "drawing");
    size_t n;
    json_t *label;
    json_array_foreach(json_object_get(found, "labels"), n, label) {
        const json_t *edits = json_object_get(label, "edits");
        const json_t *changed = json_object_get(edits, "changed");
        survey->followed += changed && !json_array_size(changed) &&
                            json_array_size(json_object_get(edits, "generated"));
        survey->erased += json_array_size(json_object_get(edits, "erased"));
    }
    return true;
}

bool labels_survey_take(slicefill_context *context, const volume_file *labels,
                        labels_survey *survey, GError **error) {
    g_autoptr(slicefill_record) record = record_open(labels->record, labels, NULL);
    if (!record && !(record = record_open(NULL, labels, error)))
        return false;
    *survey = (labels_survey){0};
    for (int frame = 0; frame < labels->frames; frame++)
        if (!survey_frame(context, record, labels, frame, survey, error))
            return false;
    return true;
}

bool record_fill(slicefill_context *context, volume_file *labels, json_t *report,
                 bool keeps_options, GError **error) {
    const json_t *earlier = labels->earlier_record;
    g_autoptr(slicefill_record) record =
        record_open(earlier ? earlier : labels->record, labels, NULL);
    if (!record && !(record = record_open(NULL, labels, error)))
        return false;
    if (!keeps_options)
        slicefill_record_forget_options(record);
    labels_survey survey = {0};
    for (int frame = 0; frame < labels->frames; frame++) {
        const json_t *part = report_of_frame(report, frame);
        const slicefill_structure layer = {.layer = frame};
        slicefill_error cause;
        survey.checksum += report_checksum(part, "checksum");
        if (!part && !survey_frame(context, record, labels, frame, &survey, error))
            return false;
        if (part &&
            slicefill_record_read(record, json_string_value(json_object_get(part, "record")),
                                  earlier ? &layer : NULL, &cause) != SLICEFILL_OK)
            return FAIL(error, "%s: %s", labels->path, cause.message);
    }
    const bool is_first = !earlier && !labels->record;
    json_decref(labels->record);
    labels->record = record_json(record);
    json_object_set_new(labels->record, "output",
                        json_pack("{s:o, s:b}", "checksum",
                                  json_sprintf("%016" PRIx64, survey.checksum), "first", is_first));
    return true;
}

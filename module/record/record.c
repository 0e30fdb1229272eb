#include "record/record.h"

#include "storage/payload.h"
#include "support/text.h"

json_t *report_of_frame(json_t *report, size_t frame) {
    json_t *frames = json_object_get(report, "frames");
    json_t *part = frames ? json_array_get(frames, frame) : frame == 0 ? report : NULL;
    return json_is_object(part) ? part : NULL;
}

static bool is_record(const json_t *json) {
    return json_is_array(json_object_get(json, "to_lps"));
}

json_t *record_from_text(const char *text) {
    g_autoptr(json_t) json = text ? json_loads(text, 0, NULL) : NULL;
    return is_record(json) ? g_steal_pointer(&json) : NULL;
}

char *record_to_text(const json_t *record) {
    return json_dumps(record, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
}

json_t *record_beside(const char *path) {
    g_autofree char *beside = g_strconcat(path, RECORD_ENDING, NULL), *text = NULL;
    g_file_get_contents(beside, &text, NULL, NULL);
    return record_from_text(text);
}

json_t *record_load(const char *path, const volume_file *volume, GError **error) {
    json_t *beside = record_beside(path);
    if (beside)
        return beside;
    g_autoptr(GBytes) text = payload_map(path, 0, error);
    if (!text)
        return NULL;
    json_error_t cause;
    g_autoptr(json_t) json = json_loadb(voxels_in(text), g_bytes_get_size(text), 0, &cause);
    const size_t frames = MAX(json_array_size(json_object_get(json, "frames")), 1);
    if (is_record(json))
        return g_steal_pointer(&json);
    if (!json_object_get(json, "version")) {
        (void)FAIL(error, "is not a report or record of slicefill: %s",
                   json ? "no version" : cause.text);
        return NULL;
    }
    if (frames != (size_t)volume->frames) {
        (void)FAIL(error, "covers %zu frames, but the labels have %" PRId64, frames,
                   volume->frames);
        return NULL;
    }
    json_t *record = record_from_report(json, volume, NULL, false);
    for (size_t frame = 0; frame < frames; frame++)
        if (report_of_frame(json, frame))
            json_object_set(record, "size", json_object_get(report_of_frame(json, frame), "size"));
    return record;
}

/* Where an entry's label is now; a label of 0 if it is gone. Planning systems and converters
 * number and layer structures anew, so a name counts for more than a number. */
static named_label locate(const json_t *entry, const volume_file *volume) {
    const char *stated = json_string_value(json_object_get(entry, "name"));
    named_label place = {.frame = (int)report_number(entry, "frame"),
                         .label = report_number(entry, "label")};
    g_autofree char *name = stated ? g_strdup(stated) : g_strdup_printf(UNNAMED_LABEL, place.label);
    const named_label *found = NULL;
    int matches = 0;
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        if (named->frame != EVERY_FRAME && g_str_equal(named->name, name)) {
            found = named;
            matches++;
        }
    }
    if (matches == 1)
        return *found;
    place.frame = volume->frames > 1 ? place.frame : 0;
    place.label =
        !matches && volume->format && volume->format->has_no_label_values ? 0 : place.label;
    return place;
}

static json_t *find_entry(const json_t *record, const volume_file *volume, int frame,
                          int64_t label) {
    size_t n;
    json_t *entry;
    json_array_foreach(json_object_get(record, "labels"), n, entry) {
        const named_label place = locate(entry, volume);
        if (place.frame == frame && place.label == label)
            return entry;
    }
    return NULL;
}

static bool has_generated(const json_t *entry) {
    size_t n, count = 0;
    json_t *axis;
    json_array_foreach(json_object_get(entry, "axes"), n, axis) {
        count += json_array_size(json_object_get(axis, "generated"));
    }
    return count;
}

void record_print_lost_labels(const json_t *record, const volume_file *volume) {
    size_t n;
    json_t *entry;
    json_array_foreach(json_object_get(record, "labels"), n, entry) {
        const named_label place = locate(entry, volume);
        const char *name = json_string_value(json_object_get(entry, "name"));
        if (name && has_generated(entry) && (!place.label || place.frame >= volume->frames))
            print_line(stderr,
                       "slicefill: %s: \"%s\" of the earlier fill is not found; if it was renamed "
                       "or moved, all its slices now count as drawn",
                       volume->path, name);
    }
}

static json_t *new_entry(const json_t *label, const volume_file *volume, int frame) {
    const json_int_t value = report_number(label, "label");
    json_t *axes = json_deep_copy(json_object_get(label, "axes")), *axis;
    size_t n;
    json_array_foreach(axes, n, axis) {
        json_object_del(axis, "gaps");
    }
    return json_pack("{s:s*, s:i, s:I, s:o*}", "name", volume_label_name(volume, frame, value),
                     "frame", frame, "label", value, "axes", axes);
}

json_t *record_from_report(json_t *report, const volume_file *volume, const json_t *earlier,
                           bool was_refill) {
    const int64_t *size = volume->grid.size;
    json_t *record =
        json_pack("{s:i, s:[III], s:[], s:[]}", "version", 1, "size", (json_int_t)size[0],
                  (json_int_t)size[1], (json_int_t)size[2], "to_lps", "labels");
    for (int n = 0; n < 12; n++)
        json_array_append_new(json_object_get(record, "to_lps"),
                              json_real(volume->grid.to_lps.m[n / 4][n % 4]));
    earlier = record_fits(earlier, volume) ? earlier : NULL;
    json_t *entries = json_object_get(record, "labels"), *entry;
    size_t n;
    for (int frame = 0; frame < volume->frames; frame++) {
        const json_t *part = report_of_frame(report, frame);
        json_array_foreach(json_object_get(part, "labels"), n, entry) {
            /* A plain fill takes what was generated before for drawn, and so knows less. */
            if (was_refill || has_generated(entry) ||
                !find_entry(earlier, volume, frame, report_number(entry, "label")))
                json_array_append_new(entries, new_entry(entry, volume, frame));
        }
        json_array_foreach(json_object_get(part, "earlier_labels"), n, entry) {
            json_array_append_new(entries, new_entry(entry, volume, frame));
        }
    }
    json_array_foreach(json_object_get(earlier, "labels"), n, entry) {
        const named_label place = locate(entry, volume);
        if (place.label && !find_entry(record, volume, place.frame, place.label))
            json_array_append(entries, entry);
    }
    return record;
}

bool record_fits(const json_t *record, const volume_file *volume) {
    voxel_grid grid = {.to_lps.m[3][3] = 1};
    for (int n = 0; n < 3; n++)
        grid.size[n] = json_integer_value(json_array_get(json_object_get(record, "size"), n));
    for (int n = 0; n < 12; n++)
        grid.to_lps.m[n / 4][n % 4] =
            json_number_value(json_array_get(json_object_get(record, "to_lps"), n));
    return report_number(record, "version") == 1 && grid_equals(&grid, &volume->grid);
}

char *record_for_library(const json_t *record, const volume_file *volume, int frame) {
    g_autoptr(json_t) report = json_pack("{s:i, s:O, s:[]}", "version", 1, "size",
                                         json_object_get(record, "size"), "labels");
    size_t n;
    json_t *entry;
    json_array_foreach(json_object_get(record, "labels"), n, entry) {
        const named_label place = locate(entry, volume);
        if (place.frame == frame && place.label)
            json_array_append_new(json_object_get(report, "labels"),
                                  json_pack("{s:I, s:O*}", "label", (json_int_t)place.label, "axes",
                                            json_object_get(entry, "axes")));
    }
    return json_dumps(report, JSON_COMPACT);
}

GArray *record_generated_slices(const json_t *record, const volume_file *volume,
                                const named_label *named) {
    GArray *slices = g_array_new(FALSE, FALSE, sizeof(int64_t));
    const json_t *entry =
        record_fits(record, volume) ? find_entry(record, volume, named->frame, named->label) : NULL;
    size_t n, index;
    json_t *axis, *slice;
    json_array_foreach(json_object_get(entry, "axes"), n, axis) {
        json_array_foreach(json_object_get(axis, "generated"), index, slice) {
            if (report_number(axis, "axis") == 2)
                g_array_append_vals(slices, &(int64_t){report_number(slice, "slice")}, 1);
        }
    }
    return slices;
}

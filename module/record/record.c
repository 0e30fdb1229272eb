#include "record/record.h"

#include "storage/payload.h"
#include "support/number_list.h"

json_t *report_of_frame(json_t *report, size_t frame) {
    json_t *frames = json_object_get(report, "frames");
    json_t *part = frames ? json_array_get(frames, frame) : frame == 0 ? report : NULL;
    return json_is_object(part) ? part : NULL;
}

static bool is_record(const json_t *json) {
    return json_is_integer(json_object_get(json, "version"));
}

json_t *record_from_text(const char *text) {
    g_autoptr(json_t) json = text ? json_loads(text, 0, NULL) : NULL;
    return is_record(json) ? g_steal_pointer(&json) : NULL;
}

char *record_to_text(const json_t *record) {
    return json_dumps(record, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
}

json_t *record_beside(const char *path) {
    g_autofree char *beside = g_strconcat(path, RECORD_ENDING, NULL), *text = NULL;
    g_file_get_contents(beside, &text, NULL, NULL);
    return record_from_text(text);
}

json_t *record_load(const char *path, const volume_file *volume, GError **error) {
    g_autoptr(GBytes) text = payload_map(path, 0, error);
    if (!text)
        return NULL;
    json_error_t cause;
    g_autoptr(json_t) json = json_loadb(voxels_in(text), g_bytes_get_size(text), 0, &cause);
    const size_t frames = json_array_size(json_object_get(json, "frames"));
    if (!is_record(json))
        (void)FAIL(error, "is not a report or record of slicefill: %s",
                   json ? "no version" : cause.text);
    else if ((frames || json_object_get(json, "method")) &&
             MAX(frames, 1) != (size_t)volume->frames)
        (void)FAIL(error, "covers %zu frames, but the labels have %" PRId64, MAX(frames, 1),
                   volume->frames);
    else
        return g_steal_pointer(&json);
    return NULL;
}

static slicefill_layout layout_of(const volume_file *volume) {
    slicefill_layout layout = SLICEFILL_LAYOUT_INIT;
    memcpy(layout.size, volume->grid.size, sizeof layout.size);
    layout.to_lps = volume->grid.is_placed ? (const double *)volume->grid.to_lps.m : NULL;
    layout.layer_count = (int)volume->frames;
    layout.is_renumbered = volume->format && volume->format->has_no_label_values;
    layout.holds_outlines = volume->is_drawn_on_z;
    return layout;
}

static slicefill_record *open_in(const json_t *json, const slicefill_layout *layout,
                                 GError **error) {
    g_autofree char *text = record_to_text(json);
    g_autoptr(slicefill_record) record = NULL;
    slicefill_error cause;
    if (slicefill_record_create(layout, &record, &cause) == SLICEFILL_OK &&
        (!text || slicefill_record_read(record, text, NULL, &cause) == SLICEFILL_OK))
        return g_steal_pointer(&record);
    (void)FAIL(error, "%s", cause.message);
    return NULL;
}

slicefill_record *record_open(const json_t *record, const volume_file *volume, GError **error) {
    slicefill_layout layout = layout_of(volume);
    g_autofree slicefill_structure *names = g_new(slicefill_structure, volume->names->len + 1);
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        if (named->frame != EVERY_FRAME && g_utf8_validate(named->name, -1, NULL))
            names[layout.name_count++] =
                (slicefill_structure){named->frame, named->label, named->name};
    }
    layout.names = names;
    return open_in(record, &layout, error);
}

json_t *record_json(slicefill_record *record) {
    const char *text;
    json_t *json = slicefill_record_text(record, NULL, &text, NULL) == SLICEFILL_OK
                       ? json_loads(text, 0, NULL)
                       : NULL;
    if (!json)
        g_error("out of memory");
    return json;
}

static void remove_others(json_t *structures, const GPtrArray *kept) {
    for (size_t n = json_array_size(structures); n-- > 0;) {
        const json_t *item = json_array_get(structures, n);
        const uint64_t frame = report_number(item, "frame");
        if (frame >= kept->len ||
            !number_list_has(kept->pdata[frame], report_number(item, "label")))
            json_array_remove(structures, n);
    }
}

void record_keep_only(volume_file *volume, const GPtrArray *kept) {
    if (!volume->record)
        return;
    /* Opening it numbers its structures as the volume does. One that cannot be read is emptied. */
    g_autoptr(slicefill_record) opened = record_open(volume->record, volume, NULL);
    if (!opened)
        opened = record_open(NULL, volume, NULL);
    json_decref(volume->record);
    volume->record = opened ? record_json(opened) : NULL;
    remove_others(json_object_get(volume->record, "labels"), kept);
    json_t *options = json_object_get(volume->record, "options");
    static const char *const lists[] = {"join", "exclude", "over"};
    for (size_t n = 0; n < G_N_ELEMENTS(lists); n++) {
        json_t *list = json_object_get(options, lists[n]);
        remove_others(list, kept);
        if (!json_array_size(list))
            json_object_del(options, lists[n]);
    }
}

/* So that asking for each structure in turn does not hand over all the others' voxels each time. */
static json_t *namesakes_alone(const json_t *record, const char *name) {
    json_t *copy = json_copy((json_t *)record), *entries = json_array(), *entry;
    size_t n;
    json_array_foreach(json_object_get(record, "labels"), n, entry) {
        const char *own = json_string_value(json_object_get(entry, "name"));
        if (!own || g_str_equal(own, name)) {
            json_array_append_new(entries, entry = json_copy(entry));
            if (json_object_get(entry, "voxels"))
                json_object_set_new(entry, "voxels", json_object());
        }
    }
    json_object_set_new(copy, "labels", entries);
    return copy;
}

GArray *record_generated_slices(const json_t *record, const volume_file *volume,
                                const named_label *named) {
    slicefill_layout layout = layout_of(volume);
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(slicefill_structure));
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *other = &g_array_index(volume->names, named_label, n);
        if (g_str_equal(other->name, named->name))
            g_array_append_vals(names,
                                &(slicefill_structure){other->frame, other->label, other->name}, 1);
    }
    layout.names = (const slicefill_structure *)names->data;
    layout.name_count = names->len;
    layout.is_renumbered = true;
    g_autoptr(json_t) few = record ? namesakes_alone(record, named->name) : NULL;
    g_autoptr(slicefill_record) opened = open_in(few, &layout, NULL);
    g_autofree uint8_t *flags = g_malloc0(volume->grid.size[2]);
    if (opened)
        slicefill_record_generated(opened, &(slicefill_structure){named->frame, named->label, NULL},
                                   2, flags);
    GArray *slices = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (int64_t slice = 0; slice < volume->grid.size[2]; slice++)
        if (flags[slice])
            g_array_append_val(slices, slice);
    return slices;
}

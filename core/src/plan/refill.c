#include "plan/refill.h"

#include "base/status.h"
#include "plan/measure.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    char text[24];
} label_key;

static label_key key_of(int64_t label) {
    label_key key;
    snprintf(key.text, sizeof key.text, "%" PRId64, label);
    return key;
}

static bool is_below(const json_t *number, int64_t end) {
    return json_is_integer(number) && json_integer_value(number) >= 0 &&
           json_integer_value(number) < end;
}

static bool are_slices(const json_t *list, int64_t end) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!is_below(json_array_get(list, i), end))
            return false;
    return true;
}

static bool is_axis_record(const json_t *record, const int64_t size[3]) {
    const json_t *axis = json_object_get(record, "axis");
    const json_t *generated = json_object_get(record, "generated");
    if (!is_below(axis, 3) || !json_is_array(generated))
        return false;
    const int64_t end = size[json_integer_value(axis)];
    for (size_t i = 0; i < json_array_size(generated); i++) {
        const json_t *slice = json_array_get(generated, i);
        if (!is_below(json_object_get(slice, "slice"), end) ||
            !json_is_string(json_object_get(slice, "checksum")))
            return false;
    }
    return are_slices(json_object_get(record, "drawn"), end) &&
           are_slices(json_object_get(record, "cleared"), end);
}

static slicefill_status index_records(json_t *report, const int64_t size[3], json_t *records,
                                      slicefill_error *error) {
    static const char not_a_report[] = "the report to refill from is not that of a finished fill";
    json_int_t version = json_integer_value(json_object_get(report, "version")), own[3];
    if (version > SF_REPORT_VERSION)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       "the report to refill from was written by a newer slicefill");
    json_t *labels = NULL;
    if (version < 1 ||
        json_unpack(report, "{s:[III],s:o}", "size", &own[0], &own[1], &own[2], "labels",
                    &labels) ||
        !json_is_array(labels))
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, not_a_report);
    if (own[0] != size[0] || own[1] != size[1] || own[2] != size[2])
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       "the report to refill from is for a volume of another size");
    for (size_t i = 0; i < json_array_size(labels); i++) {
        json_int_t label = 0;
        json_t *axes = NULL;
        if (json_unpack(json_array_get(labels, i), "{s:I,s:o}", "label", &label, "axes", &axes))
            return SF_FAIL(error, SLICEFILL_BAD_OPTION, not_a_report);
        for (size_t j = 0; j < json_array_size(axes); j++)
            if (!is_axis_record(json_array_get(axes, j), size))
                return SF_FAIL(error, SLICEFILL_BAD_OPTION, not_a_report);
        if (json_object_set(records, key_of(label).text, axes))
            return SF_NO_MEMORY(error);
    }
    return SLICEFILL_OK;
}

slicefill_status sf_refill_parse(const char *report, const int64_t size[3], json_t **records,
                                 slicefill_error *error) {
    json_error_t problem;
    json_t *root = json_loads(report, 0, &problem);
    if (!root)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       "the report to refill from is not JSON (line %d: %s)", problem.line,
                       problem.text);
    *records = json_object();
    slicefill_status status = index_records(root, size, *records, error);
    json_decref(root);
    return status;
}

static void mark(uint8_t *slices, const json_t *list, sf_slice_history history) {
    for (size_t i = 0; i < json_array_size(list); i++)
        slices[json_integer_value(json_array_get(list, i))] = (uint8_t)history;
}

sf_history sf_refill_history(sf_arena *arena, const json_t *records, const sf_label_runs *label,
                             const int64_t size[3]) {
    sf_history history = {0};
    const json_t *axes = json_object_get(records, key_of(label->value).text);
    const sf_extent extent = sf_extent_of(label);
    /* An edit changes the slices of every axis. It was made across the one with fewest changes. */
    const json_t *generated_on[3] = {NULL};
    size_t changed_on[3] = {SIZE_MAX, SIZE_MAX, SIZE_MAX};
    int edited_axis = 2;
    for (size_t i = 0; i < json_array_size(axes); i++) {
        const json_t *record = json_array_get(axes, i);
        const json_t *generated = json_object_get(record, "generated");
        if (json_array_size(axes) == 1 && !json_array_size(generated))
            break; /* nothing was filled, so the axis was only a guess */
        const int axis = (int)json_integer_value(json_object_get(record, "axis"));
        const sf_profile profile = sf_profile_of(arena, label, &extent, axis);
        uint8_t *slices = history.slices[axis] = SF_ZEROED(arena, uint8_t, (size_t)size[axis]);
        mark(slices, json_object_get(record, "drawn"), SF_SLICE_DRAWN);
        mark(slices, json_object_get(record, "cleared"), SF_SLICE_EDITED);
        size_t changes = 0;
        for (size_t j = 0; j < json_array_size(generated); j++) {
            const json_t *entry = json_array_get(generated, j);
            int slice = (int)json_integer_value(json_object_get(entry, "slice"));
            const char *checksum = json_string_value(json_object_get(entry, "checksum"));
            bool changed = strtoull(checksum, NULL, 16) != sf_profile_checksum(&profile, slice);
            slices[slice] = changed ? SF_SLICE_EDITED : SF_SLICE_GENERATED;
            changes += changed;
        }
        changed_on[axis] = json_array_size(generated) ? changes : SIZE_MAX;
        generated_on[axis] = generated;
        if (changed_on[axis] < changed_on[edited_axis])
            edited_axis = axis;
    }
    for (int axis = 0; axis < 3; axis++)
        for (size_t j = 0; axis != edited_axis && j < json_array_size(generated_on[axis]); j++) {
            const json_t *slice = json_object_get(json_array_get(generated_on[axis], j), "slice");
            uint8_t *known = &history.slices[axis][json_integer_value(slice)];
            *known = *known == SF_SLICE_EDITED ? SF_SLICE_CROSSED : *known;
        }
    return history;
}

/* One unchanged slice through a voxel proves that nobody has touched it. */
static bool was_generated(const sf_history *history, const uint16_t at[3]) {
    bool generated = false;
    for (int axis = 0; axis < 3; axis++) {
        int slice = history->slices[axis] ? history->slices[axis][at[axis]] : SF_SLICE_UNKNOWN;
        if (sf_was_drawn(slice))
            return false;
        generated |= slice == SF_SLICE_GENERATED;
    }
    return generated;
}

size_t sf_refill_keep(const sf_history *history, const sf_label_runs *label, sf_run *kept) {
    size_t count = 0;
    for (const sf_run *run = label->runs; run < label->runs + label->count; run++) {
        sf_run piece = *run;
        piece.length = history->slices[label->along] ? 1 : run->length;
        bool open = false;
        for (int n = 0; n < run->length; n += piece.length, piece.at[label->along]++) {
            bool keep = !was_generated(history, piece.at);
            if (keep && kept && open)
                kept[count - 1].length++;
            else if (keep && kept)
                kept[count] = piece;
            count += keep && !open;
            open = keep;
        }
    }
    return count;
}

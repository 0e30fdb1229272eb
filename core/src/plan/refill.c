#include "plan/refill.h"

#include "base/status.h"

#include <inttypes.h>
#include <limits.h>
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

static bool are_checksums(const json_t *list, int64_t end) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        if (!is_below(json_object_get(entry, "slice"), end) ||
            !json_is_string(json_object_get(entry, "checksum")))
            return false;
    }
    return true;
}

static bool is_axis_record(const json_t *record, const int64_t size[3]) {
    const json_t *axis = json_object_get(record, "axis");
    const json_t *generated = json_object_get(record, "generated");
    if (!is_below(axis, 3) || !json_is_array(generated))
        return false;
    const int64_t end = size[json_integer_value(axis)];
    return are_checksums(generated, end) &&
           are_checksums(json_object_get(record, "other_slices"), end) &&
           are_slices(json_object_get(record, "drawn"), end) &&
           are_slices(json_object_get(record, "cleared"), end);
}

static bool is_label_record(const json_t *record, const int64_t size[3]) {
    const json_t *axes = json_object_get(record, "axes");
    for (size_t i = 0; i < json_array_size(axes); i++)
        if (!is_axis_record(json_array_get(axes, i), size))
            return false;
    return json_is_array(axes) && json_is_integer(json_object_get(record, "label"));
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
    json_t *lists[] = {labels, json_object_get(report, "earlier_labels")};
    for (int list = 0; list < 2; list++)
        for (size_t i = 0; i < json_array_size(lists[list]); i++) {
            json_t *record = json_array_get(lists[list], i);
            if (!is_label_record(record, size))
                return SF_FAIL(error, SLICEFILL_BAD_OPTION, not_a_report);
            const label_key key = key_of(json_integer_value(json_object_get(record, "label")));
            if (json_object_set(records, key.text, record))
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

json_t *sf_refill_record(const json_t *records, int64_t label) {
    return json_object_get(records, key_of(label).text);
}

static void mark(uint8_t *slices, const json_t *list, sf_slice_history history) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        const json_t *slice = json_is_object(entry) ? json_object_get(entry, "slice") : entry;
        slices[json_integer_value(slice)] = (uint8_t)history;
    }
}

/* Flags each slice that is not as the record has it, and counts them. One that it lacks was empty.
 */
static int find_changes(sf_arena *arena, const json_t *record, const sf_profile *now, int size,
                        bool *changed) {
    uint64_t *checksums = SF_ZEROED(arena, uint64_t, (size_t)size);
    const json_t *lists[] = {json_object_get(record, "generated"),
                             json_object_get(record, "other_slices")};
    for (int list = 0; list < 2; list++)
        for (size_t i = 0; i < json_array_size(lists[list]); i++) {
            const json_t *entry = json_array_get(lists[list], i);
            checksums[json_integer_value(json_object_get(entry, "slice"))] =
                strtoull(json_string_value(json_object_get(entry, "checksum")), NULL, 16);
        }
    int count = 0;
    for (int slice = 0; slice < size; slice++) {
        changed[slice] = checksums[slice] != sf_profile_checksum(now, slice);
        count += changed[slice];
    }
    return count;
}

sf_history sf_refill_history(sf_arena *arena, const json_t *records, const sf_label_runs *label,
                             const int64_t size[3]) {
    sf_history history = {0};
    const json_t *axes = json_object_get(sf_refill_record(records, label->value), "axes");
    const sf_extent extent = sf_extent_of(label);
    /* An edit changes slices across every axis. It was made across the one with the fewest changes,
     * and those slices hold all of it. */
    const bool *edits = NULL;
    int edited_axis = 0, fewest = INT_MAX;
    size_t touched = 0;
    for (size_t i = 0; i < json_array_size(axes); i++) {
        const json_t *record = json_array_get(axes, i);
        const int axis = (int)json_integer_value(json_object_get(record, "axis"));
        uint8_t *slices = history.slices[axis] = SF_ZEROED(arena, uint8_t, (size_t)size[axis]);
        mark(slices, json_object_get(record, "generated"), SF_SLICE_GENERATED);
        mark(slices, json_object_get(record, "drawn"), SF_SLICE_DRAWN);
        mark(slices, json_object_get(record, "cleared"), SF_SLICE_EDITED);
        touched += json_array_size(json_object_get(record, "generated")) +
                   json_array_size(json_object_get(record, "cleared"));

        const sf_profile profile = sf_profile_of(arena, label, &extent, axis);
        bool *changed = SF_NEW(arena, bool, (size_t)size[axis]);
        const int changes = find_changes(arena, record, &profile, (int)size[axis], changed);
        if (changes < fewest) {
            fewest = changes;
            edited_axis = axis;
            edits = changed;
        }
    }
    if (!edits || !touched) /* then the axis was only a guess */
        return (sf_history){0};
    for (int slice = 0; slice < size[edited_axis]; slice++)
        if (edits[slice] && history.slices[edited_axis][slice] != SF_SLICE_DRAWN)
            history.slices[edited_axis][slice] = SF_SLICE_EDITED;
    return history;
}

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

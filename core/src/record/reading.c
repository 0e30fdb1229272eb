/* Takes records, reports and the Segment Editor's tags into a record. */
#include "base/status.h"
#include "record/entry.h"
#include "record/record.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define SUBJECT "the report or record to refill from"

typedef struct {
    slicefill_record *record;
    const slicefill_structure *whose;
    sf_voxel_grid grid;
    json_t *foreign_grid; /* for entries, if `grid` is not the record's */
    int frame;            /* of items that do not say */
    json_t *taken;        /* a table of the places that this text has filled, if by name */
    slicefill_error *error;
} reader;

static slicefill_status not_a_record(const reader *reading) {
    return SF_FAIL(reading->error, SLICEFILL_BAD_OPTION, SUBJECT " is not that of a finished fill");
}

/* Planning systems and converters number and layer structures anew, so a name counts for more than
 * a number. A label of 0 means that the structure is gone. Returns whether its name was found. */
static bool locate(const reader *reading, const json_t *item, slicefill_structure *place) {
    const slicefill_record *record = reading->record;
    const json_t *frame = json_object_get(item, "frame");
    *place = (slicefill_structure){
        frame ? (int)(json_integer_value(frame) & INT_MAX) : reading->frame,
        sf_json_number(item, "label"), json_string_value(json_object_get(item, "name"))};
    if (reading->whose) {
        place->layer = reading->whose->layer;
        place->label = reading->whose->label ? reading->whose->label : place->label;
        return true;
    }
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "Label %" PRId64, place->label);
    const json_t *found = json_object_get(record->places, place->name ? place->name : unnamed);
    if (json_is_array(found)) {
        place->layer = (int)json_integer_value(json_array_get(found, 0));
        place->label = json_integer_value(json_array_get(found, 1));
        return true;
    }
    place->layer = record->layer_count == 1 ? 0 : place->layer;
    if ((!found && record->is_renumbered) ||
        (record->layer_count && place->layer >= record->layer_count))
        place->label = 0;
    return false;
}

static slicefill_status read_entry(reader *reading, json_t *entry) {
    slicefill_record *record = reading->record;
    const json_t *stated_grid = json_object_get(entry, "grid");
    sf_voxel_grid own = reading->grid;
    if ((stated_grid && !sf_grid_read(stated_grid, &own)) || !sf_entry_is_sound(entry, &own))
        return not_a_record(reading);
    slicefill_structure place;
    const bool is_named = locate(reading, entry, &place);
    const bool was_filled = sf_entry_has(entry, SF_NOTE_IN_GAP);
    const json_t *rival = sf_table_get(reading->taken, place.layer, place.label);
    if (!place.label || (rival && (json_is_true(rival) || !is_named)))
        return place.name && was_filled &&
                       json_array_append(record->unmatched, json_object_get(entry, "name"))
                   ? SF_NO_MEMORY(reading->error)
                   : SLICEFILL_OK;
    /* A plain fill takes what was generated before for drawn, and so knows less. */
    if (!was_filled && !reading->whose && !rival &&
        sf_table_get(record->tables[SF_ENTRIES], place.layer, place.label))
        return SLICEFILL_OK;
    /* It has been filled since it was left out, unless this text's options say otherwise. */
    sf_table_remove(record->tables[SF_EXCLUDED], place.layer, place.label);
    const bool failed =
        (!stated_grid && reading->foreign_grid &&
         json_object_set(entry, "grid", reading->foreign_grid)) ||
        !sf_table_put(reading->taken, place.layer, place.label, json_boolean(is_named)) ||
        !sf_record_put(record, SF_ENTRIES, place.layer, place.label, json_incref(entry));
    return failed ? SF_NO_MEMORY(reading->error) : SLICEFILL_OK;
}

static slicefill_status read_options(const reader *reading, json_t *options) {
    slicefill_record *record = reading->record;
    for (int table = SF_ENTRIES + 1; table < SF_TABLE_COUNT; table++) {
        size_t index;
        json_t *item;
        json_array_foreach(json_object_get(options, sf_table_keys[table]), index, item) {
            slicefill_structure place;
            locate(reading, item, &place);
            if (place.label && json_is_object(item) &&
                !sf_record_put(record, table, place.layer, place.label, json_incref(item)))
                return SF_NO_MEMORY(reading->error);
        }
        json_object_del(options, sf_table_keys[table]);
    }
    if (!sf_grid_equals(&reading->grid, &record->grid)) {
        json_object_del(options, "axis");
        json_object_del(options, "slices");
    }
    if (!json_object_size(options))
        return SLICEFILL_OK;
    if (!reading->whose || !reading->whose->label)
        json_object_clear(record->options);
    return json_object_update(record->options, options) ? SF_NO_MEMORY(reading->error)
                                                        : SLICEFILL_OK;
}

static slicefill_status read_body(reader *reading, json_t *root) {
    slicefill_record *record = reading->record;
    json_t *lists[] = {json_object_get(root, "labels"), json_object_get(root, "earlier_labels")};
    if (!sf_grid_read(root, &reading->grid) || !json_is_array(lists[0]))
        return not_a_record(reading);
    if (!record->layer_count && !record->grid.size[0])
        record->grid = reading->grid;
    if (reading->whose && reading->whose->label && json_array_size(lists[0]) > 1)
        return SF_FAIL(reading->error, SLICEFILL_BAD_OPTION,
                       SUBJECT " covers several structures, but was given for one");
    json_decref(reading->foreign_grid);
    reading->foreign_grid = NULL;
    if (!sf_grid_equals(&reading->grid, &record->grid) ||
        reading->grid.holds_outlines != record->grid.holds_outlines) {
        reading->foreign_grid = json_object();
        if (!sf_grid_write(&reading->grid, reading->foreign_grid))
            return SF_NO_MEMORY(reading->error);
    }
    size_t index;
    json_t *entry;
    for (int list = 0; list < 2; list++)
        json_array_foreach(lists[list], index, entry) {
            SF_TRY(read_entry(reading, entry));
        }
    return read_options(reading, json_object_get(root, "options"));
}

/* Tags 2 and 3 held one segment's entry, with a grid in z, y, x order and in RAS. */
static slicefill_status read_tag(reader *reading, json_t *tag) {
    const json_t *shape = json_object_get(tag, "shape"), *frame = json_object_get(tag, "frame");
    sf_voxel_grid grid = {.is_placed = true};
    for (size_t row = 0; row < 3; row++) {
        grid.size[row] = json_integer_value(json_array_get(shape, 2 - row));
        for (size_t column = 0; column < 4; column++)
            grid.to_lps[4 * row + column] =
                (row < 2 ? -1 : 1) * json_number_value(json_array_get(json_array_get(frame, row),
                                                                      column < 3 ? 2 - column : 3));
    }
    json_t *root = json_pack("{s:[{s:i,s:O*,s:O*}]}", "labels", "label", 1, "axes",
                             json_object_get(tag, "axes"), "box", json_object_get(tag, "box"));
    const slicefill_status status =
        sf_grid_write(&grid, root) ? read_body(reading, root) : SF_NO_MEMORY(reading->error);
    json_decref(root);
    return status;
}

static slicefill_status parse(const reader *reading, const char *text, json_t **root) {
    json_error_t problem;
    *root = json_loads(text, 0, &problem);
    return *root ? SLICEFILL_OK
                 : SF_FAIL(reading->error, SLICEFILL_BAD_OPTION,
                           SUBJECT " is not JSON (line %d: %s)", problem.line, problem.text);
}

static slicefill_status check_version(const reader *reading, const json_t *root, int newest) {
    if (sf_json_number(root, "version") > newest)
        return SF_FAIL(reading->error, SLICEFILL_BAD_OPTION,
                       SUBJECT " was written by a newer slicefill");
    return sf_json_number(root, "version") < 1 ? not_a_record(reading) : SLICEFILL_OK;
}

/* A report of this release carries the record; the first release's was one. */
static slicefill_status read_report(reader *reading, json_t *report) {
    const char *text = json_string_value(json_object_get(report, "record"));
    sf_voxel_grid grid;
    SF_TRY(check_version(reading, report, SF_REPORT_VERSION));
    if (!sf_grid_read(report, &grid) || !json_is_array(json_object_get(report, "labels")))
        return not_a_record(reading);
    if (reading->record->layer_count && !sf_grid_sizes_equal(&grid, &reading->record->grid))
        return SF_FAIL(reading->error, SLICEFILL_BAD_OPTION,
                       "the report to refill from is for a volume of another size");
    reading->record->is_report = true;
    if (!text)
        return read_body(reading, report);
    size_t index;
    json_t *entry, *root;
    json_array_foreach(json_object_get(report, "labels"), index, entry) {
        if (!sf_entry_is_sound(entry, &grid))
            return not_a_record(reading);
    }
    SF_TRY(parse(reading, text, &root));
    slicefill_status status = check_version(reading, root, SF_RECORD_VERSION);
    if (status == SLICEFILL_OK)
        status = read_body(reading, root);
    json_decref(root);
    return status;
}

static slicefill_status read_any(reader *reading, json_t *root) {
    json_t *frames = json_object_get(root, "frames"), *report;
    if (json_object_get(root, "shape") && !json_object_get(root, "version"))
        return read_tag(reading, root);
    if (json_object_get(root, "to_lps") || json_object_get(root, "options")) {
        SF_TRY(check_version(reading, root, SF_RECORD_VERSION));
        return read_body(reading, root);
    }
    if (!frames)
        return read_report(reading, root);
    SF_TRY(check_version(reading, root, SF_REPORT_VERSION));
    size_t index;
    json_array_foreach(frames, index, report) {
        reading->frame = (int)index;
        if (!json_is_null(report))
            SF_TRY(read_report(reading, report));
    }
    return SLICEFILL_OK;
}

slicefill_status slicefill_record_read(slicefill_record *record, const char *text,
                                       const slicefill_structure *whose, slicefill_error *error) {
    reader reading = {.record = record, .whose = whose, .error = error};
    json_t *root;
    SF_TRY(parse(&reading, text, &root));
    for (int table = 0; whose && !whose->label && table < SF_TABLE_COUNT; table++)
        json_object_clear(sf_table_layer(record->tables[table], whose->layer));
    reading.taken = json_object();
    const slicefill_status status = reading.taken ? read_any(&reading, root) : SF_NO_MEMORY(error);
    json_decref(reading.taken);
    json_decref(reading.foreign_grid);
    json_decref(root);
    return status;
}

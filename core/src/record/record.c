#include "record/record.h"

#include "base/status.h"
#include "record/entry.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const sf_table_keys[SF_TABLE_COUNT] = {"labels", "join", "exclude", "over"};

typedef struct {
    char text[24];
} number_key;

static number_key key_of(int64_t number) {
    number_key key;
    snprintf(key.text, sizeof key.text, "%" PRId64, number);
    return key;
}

json_t *sf_table_layer(const json_t *table, int layer) {
    return json_object_get(table, key_of(layer).text);
}

json_t *sf_table_get(const json_t *table, int layer, int64_t label) {
    return json_object_get(sf_table_layer(table, layer), key_of(label).text);
}

bool sf_table_put(json_t *table, int layer, int64_t label, json_t *item) {
    if (!sf_table_layer(table, layer))
        json_object_set_new(table, key_of(layer).text, json_object());
    return !json_object_set_new(sf_table_layer(table, layer), key_of(label).text, item);
}

void sf_table_remove(json_t *table, int layer, int64_t label) {
    json_object_del(sf_table_layer(table, layer), key_of(label).text);
}

bool sf_record_put(slicefill_record *record, sf_table table, int layer, int64_t label,
                   json_t *item) {
    json_t *name = sf_table_get(record->names, layer, label);
    const bool failed = json_object_set_new(item, "frame", json_integer(layer)) ||
                        json_object_set_new(item, "label", json_integer(label)) ||
                        (name && json_object_set(item, "name", name));
    if (failed)
        json_decref(item);
    return !failed && sf_table_put(record->tables[table], layer, label, item);
}

sf_voxel_grid sf_record_grid_of(const slicefill_record *record, const json_t *entry) {
    sf_voxel_grid own;
    return sf_grid_read(json_object_get(entry, "grid"), &own) ? own : record->grid;
}

slicefill_record *sf_record_like(const slicefill_record *like) {
    slicefill_record *record = malloc(sizeof *record);
    if (!record)
        return NULL;
    *record = (slicefill_record){.grid = like->grid,
                                 .layer_count = like->layer_count,
                                 .is_renumbered = like->is_renumbered,
                                 .places = like->places ? json_incref(like->places) : json_object(),
                                 .names = like->names ? json_incref(like->names) : json_object(),
                                 .options = json_object(),
                                 .unmatched = json_array()};
    bool is_whole = record->places && record->names && record->options && record->unmatched;
    for (int table = 0; table < SF_TABLE_COUNT; table++) {
        record->tables[table] = json_object();
        is_whole &= record->tables[table] != NULL;
    }
    if (!is_whole)
        slicefill_record_free(record);
    return is_whole ? record : NULL;
}

void slicefill_record_free(slicefill_record *record) {
    if (!record)
        return;
    for (int table = 0; table < SF_TABLE_COUNT; table++)
        json_decref(record->tables[table]);
    json_decref(record->places);
    json_decref(record->names);
    json_decref(record->options);
    json_decref(record->unmatched);
    free(record->text);
    free(record->recalled);
    free(record);
}

static bool add_name(slicefill_record *record, const slicefill_structure *named) {
    if (!named->name)
        return true;
    json_t *place = json_object_get(record->places, named->name)
                        ? json_null()
                        : json_pack("[iI]", named->layer, (json_int_t)named->label);
    return !json_object_set_new(record->places, named->name, place) &&
           sf_table_put(record->names, named->layer, named->label, json_string(named->name));
}

static slicefill_status read_layout(const slicefill_layout *layout, slicefill_record *like,
                                    slicefill_error *error) {
    if (layout->struct_size != sizeof *layout)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       layout->struct_size > sizeof *layout
                           ? "the layout is that of a newer slicefill"
                           : "the layout does not start from SLICEFILL_LAYOUT_INIT");
    like->layer_count = layout->layer_count;
    like->is_renumbered = layout->is_renumbered;
    like->grid =
        (sf_voxel_grid){.is_placed = layout->to_lps, .holds_outlines = layout->holds_outlines};
    bool is_usable = layout->layer_count > 0;
    for (int axis = 0; axis < 3; axis++) {
        like->grid.size[axis] = layout->size[axis];
        if (layout->size[axis] < 1 || layout->size[axis] > SLICEFILL_MAX_SIZE)
            return SF_FAIL(error, SLICEFILL_BAD_LABELS,
                           "the labels have %" PRId64 " voxels along an axis, and need 1 to %d",
                           layout->size[axis], SLICEFILL_MAX_SIZE);
    }
    for (int i = 0; layout->to_lps && i < 12; i++) {
        like->grid.to_lps[i] = layout->to_lps[i];
        is_usable &= isfinite(layout->to_lps[i]) != 0;
    }
    return is_usable ? SLICEFILL_OK
                     : SF_FAIL(error, SLICEFILL_BAD_OPTION,
                               "the labels need a layer, and a finite position");
}

slicefill_status slicefill_record_create(const slicefill_layout *layout, slicefill_record **record,
                                         slicefill_error *error) {
    slicefill_record like = {0};
    *record = NULL;
    if (layout)
        SF_TRY(read_layout(layout, &like, error));
    slicefill_record *made = sf_record_like(&like);
    if (!made)
        return SF_NO_MEMORY(error);
    for (size_t i = 0; layout && i < layout->name_count; i++)
        if (!add_name(made, &layout->names[i])) {
            slicefill_record_free(made);
            return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                           "a structure's name is not UTF-8, or memory has run out");
        }
    *record = made;
    return SLICEFILL_OK;
}

const char *slicefill_record_unmatched(const slicefill_record *record, size_t index) {
    return json_string_value(json_array_get(record->unmatched, index));
}

slicefill_status sf_record_hand_over(slicefill_record *record, json_t *json, const char **text,
                                     slicefill_error *error) {
    free(record->text);
    *text = record->text =
        json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    json_decref(json);
    return *text ? SLICEFILL_OK : SF_NO_MEMORY(error);
}

static bool list_items(json_t *table, const slicefill_structure *whose, json_t *list) {
    if (whose && whose->label) {
        json_t *item = sf_table_get(table, whose->layer, whose->label);
        return !item || !json_array_append(list, item);
    }
    const char *key, *label;
    json_t *layer, *item;
    json_object_foreach(table, key, layer) {
        if (!whose || layer == sf_table_layer(table, whose->layer))
            json_object_foreach(layer, label, item) {
                if (json_array_append(list, item))
                    return false;
            }
    }
    return true;
}

slicefill_status slicefill_record_text(slicefill_record *record, const slicefill_structure *whose,
                                       const char **text, slicefill_error *error) {
    const bool is_one = whose && whose->label;
    json_t *options = json_copy(record->options);
    json_t *root = json_pack("{s:i}", "version", SF_RECORD_VERSION);
    bool is_whole =
        sf_grid_write(&record->grid, root) && !json_object_set(root, "options", options);
    if (is_one) /* which other structures were filled is not its business */
        json_object_del(options, "only_recorded");
    for (int table = 0; is_whole && table < SF_TABLE_COUNT; table++) {
        json_t *list = json_array();
        is_whole = list && list_items(record->tables[table], whose, list);
        if (table == SF_ENTRIES || (json_array_size(list) && (!is_one || table == SF_JOINED)))
            is_whole &=
                !json_object_set(table == SF_ENTRIES ? root : options, sf_table_keys[table], list);
        json_decref(list);
    }
    json_decref(options);
    if (is_whole)
        return sf_record_hand_over(record, root, text, error);
    json_decref(root);
    return SF_NO_MEMORY(error);
}

void slicefill_record_generated(const slicefill_record *record, const slicefill_structure *whose,
                                int axis, uint8_t *flags) {
    const json_t *entry = sf_table_get(record->tables[SF_ENTRIES], whose->layer, whose->label);
    const sf_voxel_grid own = sf_record_grid_of(record, entry);
    slicefill_grid_map map;
    if (!sf_grid_match(&own, &record->grid, &map))
        return;
    size_t i, j;
    const json_t *across, *item;
    json_array_foreach(json_object_get(entry, "axes"), i, across) {
        const int own_axis = (int)sf_json_number(across, "axis");
        json_array_foreach(json_object_get(across, "generated"), j, item) {
            const int64_t slice = sf_map_slice(&map, own_axis, sf_listed_slice(item));
            if (map.axis[own_axis] == axis && slice >= 0 && slice < record->grid.size[axis])
                flags[slice] = 1;
        }
    }
}

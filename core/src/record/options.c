#include "record/options.h"

#include "base/numeric.h"
#include "base/status.h"
#include "base/volume.h"
#include "record/checksums.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool note_labels(slicefill_record *record, sf_table table, int layer, const int64_t *labels,
                        size_t count) {
    json_object_clear(record->tables[table]);
    for (size_t i = 0; i < count; i++)
        if (!sf_record_put(record, table, layer, labels[i], json_object()))
            return false;
    return true;
}

/* Labels that are named for a refill are no longer left out, but the others still are. */
static bool keep_excluded(slicefill_record *record, const slicefill_record *earlier,
                          const slicefill_options *options) {
    if (!options->label_count || options->exclude_count)
        return true;
    const char *key;
    json_t *item;
    json_object_foreach(sf_table_layer(earlier->tables[SF_EXCLUDED], options->layer), key, item) {
        if (!sf_record_put(record, SF_EXCLUDED, options->layer, sf_json_number(item, "label"),
                           json_object()))
            return false;
    }
    for (size_t i = 0; i < options->label_count; i++)
        sf_table_remove(record->tables[SF_EXCLUDED], options->layer, options->labels[i]);
    return true;
}

bool sf_note_planning_options(slicefill_record *record, const slicefill_record *earlier,
                              const slicefill_options *options) {
    /* Labels named in a refill narrow that refill alone. */
    const bool is_selective = json_object_size(earlier->options)
                                  ? json_is_true(json_object_get(earlier->options, "only_recorded"))
                                  : options->label_count > 0;
    json_t *noted = record->options;
    bool failed = (is_selective && json_object_set_new(noted, "only_recorded", json_true())) ||
                  (options->axis != SLICEFILL_FIND_AXIS &&
                   json_object_set_new(noted, "axis", json_integer(options->axis))) ||
                  (options->extend && json_object_set_new(noted, "extend", json_true())) ||
                  (options->slice_count && json_object_set_new(noted, "slices", json_array()));
    for (size_t i = 0; i < options->slice_count; i++)
        failed |= json_array_append_new(json_object_get(noted, "slices"),
                                        json_integer(options->slices[i])) != 0;
    return !failed &&
           note_labels(record, SF_JOINED, options->layer, options->join, options->join_count) &&
           note_labels(record, SF_EXCLUDED, options->layer, options->exclude,
                       options->exclude_count) &&
           keep_excluded(record, earlier, options);
}

bool sf_note_filling_options(slicefill_record *record, int layer, const char *method,
                             const slicefill_options *options) {
    const double *range = options->intensity_range, largest = 1e300; /* JSON has no infinity */
    json_t *noted = record->options;
    json_object_del(noted, "own_model");
    json_object_del(noted, "intensity_range");
    return !json_object_set_new(noted, "method", json_string(method)) &&
           !(options->model && json_object_set_new(noted, "own_model", json_true())) &&
           !(range && json_object_set_new(noted, "intensity_range",
                                          json_pack("[ff]", fmin(fmax(range[0], -largest), largest),
                                                    fmin(fmax(range[1], -largest), largest)))) &&
           note_labels(record, SF_PAINTED_OVER, layer, options->over, options->over_count);
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    for (; text && *text; text++)
        hash = sf_hash(hash, (unsigned char)*text);
    return sf_hash(hash, 0);
}

static uint64_t hash_float(uint64_t hash, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return sf_hash(hash + 1, bits);
}

uint64_t sf_planning_conditions(const slicefill_options *options) {
    const double micrometres = 1e3;
    uint64_t spacings = 0; /* a sum, since the axes may come in another order */
    for (int axis = 0; axis < 3; axis++)
        spacings += hash_float(0, (float)round(options->spacing[axis] * micrometres));
    return hash_text(hash_text(spacings, SLICEFILL_VERSION), options->conditions);
}

uint64_t sf_filling_conditions(uint64_t planning, const char *method,
                               const slicefill_options *options) {
    uint64_t hash = sf_hash(hash_text(planning, method), options->model != NULL);
    for (int end = 0; options->intensity_range && end < 2; end++)
        hash = hash_float(hash, (float)options->intensity_range[end]);
    for (size_t i = 0; i < options->over_count; i++)
        hash += sf_hash(1, (uint64_t)options->over[i]);
    return hash;
}

uint64_t sf_scan_checksum(const slicefill_volume *scan) {
    enum { ROWS = 64, MOST_VOXELS = 128 };
    if (!scan)
        return 0;
    const int64_t rows = scan->size[1] * scan->size[2];
    const int count = sf_min((int)scan->size[0], MOST_VOXELS);
    uint64_t hash = 0;
    for (int64_t row = 0; row < rows; row += (rows / ROWS) | 1) {
        float values[MOST_VOXELS];
        sf_volume_read_row(scan, (int)(scan->size[0] - count) / 2, (int)(row % scan->size[1]),
                           (int)(row / scan->size[1]), count, values);
        uint32_t bits[MOST_VOXELS];
        memcpy(bits, values, (size_t)count * sizeof *bits);
        uint64_t sum = 0; /* unlike a chain of hashes, a sum is vectorised */
        for (int i = 0; i < count; i++)
            sum += (uint64_t)bits[i] * (uint32_t)(2 * i + 1);
        hash = sf_hash(hash + 1, sum);
    }
    return hash | 1;
}

void slicefill_record_forget_options(slicefill_record *record) {
    json_object_clear(record->options);
    for (int table = SF_ENTRIES + 1; table < SF_TABLE_COUNT; table++)
        json_object_clear(record->tables[table]);
}

/* Unless the list is set. */
static void recall_labels(json_t *table, int layer, int64_t **room, const int64_t **labels,
                          size_t *count) {
    if (*count)
        return;
    const char *key;
    const json_t *item;
    *labels = *room;
    json_object_foreach(sf_table_layer(table, layer), key, item) {
        (*room)[(*count)++] = sf_json_number(item, "label");
    }
    *room += *count;
}

static void recall_settings(slicefill_record *record, slicefill_options *options, int64_t *room) {
    const json_t *axis = json_object_get(record->options, "axis"), *slice;
    const json_t *range = json_object_get(record->options, "intensity_range");
    if (!options->method)
        options->method = json_string_value(json_object_get(record->options, "method"));
    if (!options->intensity_range && json_array_size(range) == 2) {
        for (size_t end = 0; end < 2; end++)
            record->intensity_range[end] = json_number_value(json_array_get(range, end));
        options->intensity_range = record->intensity_range;
    }
    options->extend |= json_is_true(json_object_get(record->options, "extend"));
    if (options->axis == SLICEFILL_FIND_AXIS && json_is_integer(axis))
        options->axis = (int)json_integer_value(axis);
    size_t index;
    if (!options->slice_count)
        json_array_foreach(json_object_get(record->options, "slices"), index, slice) {
            room[options->slice_count++] = json_integer_value(slice);
            options->slices = room;
        }
}

slicefill_status slicefill_record_recall(slicefill_record *record, slicefill_options *options,
                                         int *is_wanted, slicefill_error *error) {
    if (options->struct_size != sizeof *options)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       "the options do not start from SLICEFILL_OPTIONS_INIT");
    if (json_object_get(record->options, "own_model") && !options->model && !options->method)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       "the earlier fill used a model of your own; name that model, or a method");
    json_t *const *tables = record->tables;
    const int layer = options->layer;
    size_t count = json_array_size(json_object_get(record->options, "slices")) + 1;
    for (int table = 0; table < SF_TABLE_COUNT; table++)
        count += json_object_size(sf_table_layer(tables[table], layer));
    free(record->recalled);
    int64_t *room = record->recalled = malloc(count * sizeof *room);
    if (!room)
        return SF_NO_MEMORY(error);
    if (!options->label_count)
        recall_labels(tables[SF_EXCLUDED], layer, &room, &options->exclude,
                      &options->exclude_count);
    const bool is_selective = json_is_true(json_object_get(record->options, "only_recorded"));
    if (is_selective)
        recall_labels(tables[SF_ENTRIES], layer, &room, &options->labels, &options->label_count);
    *is_wanted = !is_selective || options->label_count;
    recall_labels(tables[SF_JOINED], layer, &room, &options->join, &options->join_count);
    recall_labels(tables[SF_PAINTED_OVER], layer, &room, &options->over, &options->over_count);
    recall_settings(record, options, room);
    return SLICEFILL_OK;
}

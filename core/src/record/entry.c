#include "record/entry.h"

#include "base/numeric.h"
#include "record/voxel_text.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *key;
    uint8_t mark;
} lists[] = {{"drawn", SF_NOTE_DRAWN},
             {"generated", SF_NOTE_IN_GAP},
             {"corrected", SF_NOTE_CORRECTED},
             {"cleared", SF_NOTE_CLEARED},
             {"other_slices", 0}};
enum { LIST_COUNT = sizeof lists / sizeof *lists };

static bool is_below(const json_t *number, int64_t end) {
    return json_is_integer(number) && json_integer_value(number) >= 0 &&
           json_integer_value(number) < end;
}

static bool is_sound_axis(const json_t *across, int64_t end, bool needs_checksums) {
    size_t index;
    const json_t *item;
    for (int list = 0; list < LIST_COUNT; list++)
        json_array_foreach(json_object_get(across, lists[list].key), index, item) {
            if (!is_below(json_is_object(item) ? json_object_get(item, "slice") : item, end) ||
                (needs_checksums && json_is_object(item) &&
                 !json_is_string(json_object_get(item, "checksum"))))
                return false;
        }
    json_array_foreach(json_object_get(across, "gaps"), index, item) {
        if (!is_below(json_object_get(item, "high"), end) ||
            !is_below(json_object_get(item, "low"), sf_json_number(item, "high")))
            return false;
    }
    json_array_foreach(json_object_get(across, "tips"), index, item) {
        if (!is_below(json_object_get(item, "drawn"), end) ||
            !is_below(json_object_get(item, "reach"), end))
            return false;
    }
    return json_is_array(json_object_get(across, "generated"));
}

bool sf_entry_is_sound(const json_t *json, const sf_voxel_grid *grid) {
    const json_t *axes = json_object_get(json, "axes"), *across;
    size_t index;
    unsigned taken = 0;
    json_array_foreach(axes, index, across) {
        const json_int_t axis = sf_json_number(across, "axis");
        if (!is_below(json_object_get(across, "axis"), 3) || taken >> axis & 1 ||
            !is_sound_axis(across, grid->size[axis], !sf_entry_has_voxels(json)))
            return false;
        taken |= 1u << axis;
    }
    return json_is_array(axes) && json_is_integer(json_object_get(json, "label"));
}

int sf_entry_axis(const json_t *json) {
    return (int)sf_json_number(json_array_get(json_object_get(json, "axes"), 0), "axis");
}

bool sf_entry_has(const json_t *json, uint8_t marks) {
    size_t index;
    const json_t *across;
    json_array_foreach(json_object_get(json, "axes"), index, across) {
        for (int list = 0; list < LIST_COUNT; list++)
            if (lists[list].mark & marks &&
                json_array_size(json_object_get(across, lists[list].key)))
                return true;
    }
    return false;
}

bool sf_entry_read_voxels(sf_arena *arena, const json_t *json, const sf_voxel_grid *grid,
                          sf_entry *entry) {
    const json_t *voxels = json_object_get(json, "voxels");
    *entry = (sf_entry){.axis = sf_entry_axis(json)};
    const char *keys[] = {"drawn", "generated", "settled"};
    sf_voxel_set *sets[] = {&entry->drawn, &entry->generated, &entry->settled};
    for (int i = 0; i < 3; i++)
        if (!sf_set_from_text(arena, json_string_value(json_object_get(voxels, keys[i])),
                              entry->axis, grid->size, sets[i]))
            return false;
    return true;
}

static sf_notes blank_notes(sf_arena *arena, int first, int end) {
    sf_notes slices = {first, end, SF_NEW(arena, sf_note, (size_t)(end - first) + 1)};
    for (int i = 0; i < end - first; i++)
        slices.notes[i] = (sf_note){0, -1};
    return slices;
}

static void widen(int64_t range[2], int64_t slice) {
    range[0] = slice < range[0] ? slice : range[0];
    range[1] = slice > range[1] ? slice : range[1];
}

/* `range` holds the lowest and the highest slice that the notes must cover besides. */
static sf_notes read_notes(sf_arena *arena, const json_t *across, const slicefill_grid_map *map,
                           int64_t size, int64_t range[2]) {
    const int axis = (int)sf_json_number(across, "axis");
    size_t index;
    const json_t *item;
    for (int list = 0; list < LIST_COUNT; list++)
        json_array_foreach(json_object_get(across, lists[list].key), index, item) {
            widen(range, sf_map_slice(map, axis, sf_listed_slice(item)));
        }
    json_array_foreach(json_object_get(across, "tips"), index, item) {
        widen(range, sf_map_slice(map, axis, sf_json_number(item, "reach")));
    }
    const int first = (int)(range[0] > 0 ? range[0] : 0);
    const int end = (int)(range[1] < size ? range[1] + 1 : size);
    const sf_notes slices = blank_notes(arena, first, sf_max(first, end));
    for (int list = 0; list < LIST_COUNT; list++)
        json_array_foreach(json_object_get(across, lists[list].key), index, item) {
            sf_note *note = sf_note_at(&slices, sf_map_slice(map, axis, sf_listed_slice(item)));
            const json_t *doubt = json_object_get(item, "doubt");
            if (note)
                note->marks |= lists[list].mark;
            if (note && doubt)
                note->doubt = (float)fmin(json_number_value(doubt), 1);
        }
    return slices;
}

int sf_compare_gaps(const void *a, const void *b) {
    const sf_filled_gap *x = a, *y = b;
    return x->axis != y->axis ? x->axis - y->axis
           : x->low != y->low ? x->low - y->low
                              : x->high - y->high;
}

static void read_gaps(const json_t *across, const slicefill_grid_map *map, sf_entry *entry) {
    const int axis = (int)sf_json_number(across, "axis");
    const sf_notes *slices = &entry->slices[map->axis[axis]];
    size_t index;
    const json_t *gap;
    json_array_foreach(json_object_get(across, "gaps"), index, gap) {
        const int64_t a = sf_map_slice(map, axis, sf_json_number(gap, "low"));
        const int64_t b = sf_map_slice(map, axis, sf_json_number(gap, "high"));
        const char *verdict = json_string_value(json_object_get(gap, "verdict"));
        if (sf_note_at(slices, a) && sf_note_at(slices, b) &&
            (!verdict || !strcmp(verdict, "fill")))
            entry->gaps[entry->gap_count++] =
                (sf_filled_gap){map->axis[axis], sf_min((int)a, (int)b), sf_max((int)a, (int)b),
                                sf_json_number(gap, "contacts"), 0};
    }
}

static void read_tips(const json_t *across, const slicefill_grid_map *map, sf_entry *entry) {
    const int axis = (int)sf_json_number(across, "axis");
    const sf_notes *slices = &entry->slices[map->axis[axis]];
    size_t index;
    const json_t *tip;
    json_array_foreach(json_object_get(across, "tips"), index, tip) {
        const int64_t from = sf_map_slice(map, axis, sf_json_number(tip, "drawn"));
        const int64_t reach = sf_map_slice(map, axis, sf_json_number(tip, "reach"));
        if (sf_note_at(slices, from) && sf_note_at(slices, reach) && from != reach)
            entry->gaps[entry->gap_count++] =
                (sf_filled_gap){map->axis[axis], (int)(from < reach ? from : reach - 1),
                                (int)(from < reach ? reach + 1 : from),
                                sf_json_number(tip, "contacts"), from < reach ? 1 : -1};
    }
}

void sf_entry_place(sf_arena *arena, const json_t *json, const slicefill_grid_map *map,
                    const int64_t size[3], const sf_extent *present, sf_entry *entry) {
    const json_t *axes = json_object_get(json, "axes"), *across;
    entry->axis = map->axis[entry->axis];
    entry->is_crossing = json_array_size(axes) > 1;
    sf_extent extents[4] = {*present};
    sf_voxel_set *sets[] = {&entry->drawn, &entry->generated, &entry->settled};
    for (int i = 0; i < 3; i++) {
        *sets[i] = sf_set_mapped(arena, *sets[i], map, size, entry->axis);
        extents[i + 1] = sf_set_extent(*sets[i]);
    }
    size_t index, gaps = 1;
    json_array_foreach(axes, index, across) {
        gaps += json_array_size(json_object_get(across, "gaps")) +
                json_array_size(json_object_get(across, "tips"));
    }
    entry->gaps = SF_NEW(arena, sf_filled_gap, gaps);
    json_array_foreach(axes, index, across) {
        const int axis = map->axis[sf_json_number(across, "axis")];
        int64_t range[2] = {size[axis] - 1, 0};
        for (const sf_extent *extent = extents; extent < extents + 4; extent++)
            if (extent->voxels) {
                widen(range, extent->low[axis]);
                widen(range, extent->high[axis] - 1);
            }
        entry->slices[axis] = read_notes(arena, across, map, size[axis], range);
        read_gaps(across, map, entry);
        read_tips(across, map, entry);
    }
    qsort(entry->gaps, entry->gap_count, sizeof *entry->gaps, sf_compare_gaps);
}

json_t *sf_notes_list(const sf_notes *slices, uint8_t marks, bool as_objects) {
    json_t *list = json_array();
    for (int slice = slices->first; list && slice < slices->end; slice++) {
        const sf_note *note = sf_note_at(slices, slice);
        if (!(note->marks & marks))
            continue;
        json_t *item = !as_objects       ? json_integer(slice)
                       : note->doubt < 0 ? json_pack("{s:i}", "slice", slice)
                                         : json_pack("{s:i,s:f}", "slice", slice, "doubt",
                                                     round(note->doubt * 1e5) / 1e5);
        if (json_array_append_new(list, item)) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static bool write_gap(const sf_filled_gap *gap, json_t *across) {
    const char *key = gap->way ? "tips" : "gaps";
    if (!json_object_get(across, key) && json_object_set_new(across, key, json_array()))
        return false;
    json_t *contacts = gap->contacts ? json_integer(gap->contacts) : NULL;
    const int from = gap->way > 0 ? gap->low : gap->high;
    const int reach = gap->way > 0 ? gap->high - 1 : gap->low + 1;
    return !json_array_append_new(
        json_object_get(across, key),
        gap->way ? json_pack("{s:i,s:i,s:o*}", "drawn", from, "reach", reach, "contacts", contacts)
                 : json_pack("{s:i,s:i,s:o*}", "low", gap->low, "high", gap->high, "contacts",
                             contacts));
}

static json_t *write_axis(const sf_entry *entry, int axis) {
    json_t *across = json_pack("{s:i,s:[]}", "axis", axis, "gaps");
    bool failed = !across;
    for (int i = 0; lists[i].mark; i++) {
        json_t *list =
            sf_notes_list(&entry->slices[axis], lists[i].mark, lists[i].mark == SF_NOTE_IN_GAP);
        if (!list || json_array_size(list) || lists[i].mark <= SF_NOTE_IN_GAP)
            failed |= json_object_set(across, lists[i].key, list) != 0;
        json_decref(list);
    }
    for (const sf_filled_gap *gap = entry->gaps; gap < entry->gaps + entry->gap_count; gap++)
        if (gap->axis == axis)
            failed |= !write_gap(gap, across);
    if (failed)
        json_decref(across);
    return failed ? NULL : across;
}

json_t *sf_entry_write(sf_arena *arena, const sf_entry *entry) {
    const char *drawn = sf_set_to_text(arena, entry->drawn);
    const char *generated = sf_set_to_text(arena, entry->generated);
    const char *settled = sf_set_to_text(arena, entry->settled);
    json_t *json = json_pack("{s:[o],s:{s:s,s:s,s:s}}", "axes", write_axis(entry, entry->axis),
                             "voxels", "drawn", drawn, "generated", generated, "settled", settled);
    for (int axis = 2; json && axis >= 0; axis--)
        if (axis != entry->axis && entry->slices[axis].notes &&
            json_array_append_new(json_object_get(json, "axes"), write_axis(entry, axis))) {
            json_decref(json);
            return NULL;
        }
    return json;
}

int64_t *sf_entry_contacts(sf_arena *arena, const sf_entry *entry, const slicefill_volume *labels) {
    const int64_t sides[] = {-1, 1, -SF_NEXT_ROW, SF_NEXT_ROW};
    const sf_notes *slices = &entry->slices[entry->axis];
    int64_t *below = SF_ZEROED(arena, int64_t, (size_t)(slices->end - slices->first) + 1);
    for (int slice = slices->first; slice < slices->end; slice++) {
        const sf_arena_mark mark = arena->top;
        const sf_voxel_set generated = sf_set_slice(entry->generated, slice);
        const sf_voxel_set own = sf_set_union(arena, generated, sf_set_slice(entry->drawn, slice));
        int64_t count = below[slice - slices->first];
        for (int side = 0; generated.count && side < 4; side++)
            count += sf_set_count_labelled(
                sf_set_without(arena, sf_set_shifted(arena, generated, sides[side]), own), labels);
        below[slice - slices->first + 1] = count;
        arena->top = mark;
    }
    int64_t *contacts = SF_ZEROED(arena, int64_t, entry->gap_count + 1);
    for (size_t i = 0; i < entry->gap_count; i++)
        if (entry->gaps[i].axis == entry->axis)
            contacts[i] = below[entry->gaps[i].high - slices->first] -
                          below[entry->gaps[i].low + 1 - slices->first];
    return contacts;
}

static void *take(char **next, const void *from, size_t bytes) {
    void *copy = bytes ? memcpy(*next, from, bytes) : *next;
    *next += bytes;
    return copy;
}

static size_t note_bytes(const sf_notes *slices) {
    return (size_t)(slices->end - slices->first) * sizeof *slices->notes;
}

void *sf_entry_keep(sf_entry *entry) {
    sf_voxel_set *sets[] = {&entry->drawn, &entry->generated, &entry->settled};
    size_t bytes = 1 + entry->gap_count * sizeof *entry->gaps;
    for (int i = 0; i < 3; i++)
        bytes += sets[i]->count * sizeof(sf_voxel_span) + note_bytes(&entry->slices[i]);
    char *block = malloc(bytes), *next = block;
    if (!block)
        return NULL;
    entry->gaps = take(&next, entry->gaps, entry->gap_count * sizeof *entry->gaps);
    for (int i = 0; i < 3; i++) {
        sets[i]->spans = take(&next, sets[i]->spans, sets[i]->count * sizeof(sf_voxel_span));
        if (entry->slices[i].notes)
            entry->slices[i].notes =
                take(&next, entry->slices[i].notes, note_bytes(&entry->slices[i]));
    }
    return block;
}

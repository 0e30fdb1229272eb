#include "record/making.h"

#include "base/status.h"
#include "record/checksums.h"
#include "record/edit_report.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    const sf_refill *refill;
    const sf_runs *drawn, *filled;
    const slicefill_volume *output;
    json_t *labels;   /* of the report */
    json_t **entries; /* one for each of those */
    uint64_t checksum;
} making;

static sf_voxel_set voxels_of(sf_arena *arena, const sf_runs *runs, int64_t label, int axis) {
    const sf_label_runs *found = runs->count ? sf_runs_find(runs, label) : NULL;
    return found ? sf_set_of_runs(arena, found, axis) : sf_set_empty(axis);
}

/* The report's slices and gaps, with the corrections that the earlier entry knew of. */
static sf_entry new_entry(sf_arena *arena, const making *state, const json_t *label,
                          sf_voxel_set all) {
    const int64_t value = sf_json_number(label, "label");
    const sf_entry *before = sf_refill_entry(state->refill, value);
    sf_entry entry = {.axis = all.axes[2]};
    entry.drawn = sf_set_common(arena, all, voxels_of(arena, state->drawn, value, entry.axis));
    entry.generated = sf_set_without(arena, all, entry.drawn);
    entry.settled = before ? before->settled : sf_set_empty(entry.axis);
    sf_entry_place(arena, label, &SF_SAME_INDICES, state->output->size, &(sf_extent){0}, &entry);
    for (int axis = 0; before && axis < 3; axis++)
        for (int slice = entry.slices[axis].first; slice < entry.slices[axis].end; slice++)
            sf_note_at(&entry.slices[axis], slice)->marks |=
                sf_marks_at(&before->slices[axis], slice) & (SF_NOTE_CORRECTED | SF_NOTE_CLEARED);
    if (state->filled->count > 1) {
        const int64_t *contacts = sf_entry_contacts(arena, &entry, state->output);
        for (size_t i = 0; i < entry.gap_count; i++)
            entry.gaps[i].contacts = contacts[i];
    }
    return entry;
}

static bool add_edits(sf_arena *arena, const sf_earlier_label *earlier, const sf_entry *entry,
                      sf_voxel_set all, json_t *label) {
    const sf_entry *before = &earlier->entry;
    if (!earlier->block)
        return !json_object_set_new(label, "edits",
                                    sf_edit_report(arena, earlier->following, NULL));
    const sf_voxel_set given = sf_set_union(arena, before->drawn, before->generated);
    const sf_notes removed = sf_slices_holding(arena, before, given, all);
    bool is_idle =
        !earlier->is_stale && sf_set_equals(given, sf_set_across(arena, all, before->axis));
    for (int slice = removed.first; slice < removed.end; slice++)
        is_idle &= !(sf_marks_at(&removed, slice) & SF_NOTE_CHANGED);
    int redone = 0;
    const sf_notes *slices = &entry->slices[entry->axis];
    for (int slice = slices->first; !is_idle && slice < slices->end; slice++) {
        const sf_note *note = sf_note_at(&before->slices[entry->axis], slice);
        redone += (!note || note->marks & SF_NOTE_REDONE) &&
                  sf_marks_at(slices, slice) & SF_NOTE_IN_GAP &&
                  sf_set_slice(entry->generated, slice).count;
    }
    return !json_object_set_new(label, "edits", sf_edit_report(arena, SF_FOLLOWED, before)) &&
           !json_object_update_new(json_object_get(label, "edits"),
                                   json_pack("{s:o,s:i,s:b}", "removed",
                                             sf_notes_list(&removed, SF_NOTE_LISTED, false),
                                             "redone", redone, "idle", is_idle));
}

static json_t *hexadecimal(uint64_t hash) {
    return json_sprintf("%016" PRIx64, hash);
}

static slicefill_status make_entry(void *shared, size_t index, sf_worker *worker) {
    const making *state = shared;
    const sf_refill *refill = state->refill;
    sf_arena *arena = &worker->scratch;
    json_t *label = json_array_get(state->labels, index);
    const int64_t value = sf_json_number(label, "label");
    const sf_earlier_label *earlier = sf_refill_find(refill, value);
    if (!json_array_size(json_object_get(label, "axes")))
        return SLICEFILL_OK;
    const sf_voxel_set all = voxels_of(arena, state->filled, value, sf_entry_axis(label));
    const sf_entry entry = new_entry(arena, state, label, all);
    json_t *json = state->entries[index] = sf_entry_write(arena, &entry);
    json_t *name = earlier ? json_object_get(earlier->json, "name") : NULL;
    const bool failed =
        json_object_set_new(json, "conditions", hexadecimal(refill->conditions)) ||
        (refill->scan && json_object_set_new(json, "scan", hexadecimal(refill->scan))) ||
        (name && json_object_set(json, "name", name)) ||
        (earlier && earlier->is_taken && !add_edits(arena, earlier, &entry, all, label));
    return failed ? SF_NO_MEMORY(&worker->error) : SLICEFILL_OK;
}

static slicefill_status add_checksum(void *shared, size_t index, sf_worker *worker) {
    making *state = shared;
    state->checksum += sf_label_checksum(&worker->scratch, &state->filled->labels[index]);
    return SLICEFILL_OK;
}

/* A label that this run passed over keeps its entry, for the next refill. */
static bool gather(const making *state) {
    const sf_refill *refill = state->refill;
    slicefill_record *next = refill->next;
    bool is_whole = true;
    json_object_clear(next->tables[SF_ENTRIES]);
    for (const sf_earlier_label *earlier = refill->labels; earlier < refill->labels + refill->count;
         earlier++)
        if (state->filled->count && sf_runs_find(state->filled, earlier->label))
            is_whole &= sf_table_put(next->tables[SF_ENTRIES], refill->layer, earlier->label,
                                     json_incref(earlier->json));
    for (size_t i = 0; i < json_array_size(state->labels); i++)
        if (state->entries[i])
            is_whole &= sf_record_put(next, SF_ENTRIES, refill->layer,
                                      sf_json_number(json_array_get(state->labels, i), "label"),
                                      json_incref(state->entries[i]));
    return is_whole;
}

static slicefill_status make(making *state, sf_team team, json_t *report, slicefill_error *error) {
    const char *text;
    SF_TRY(sf_parallel_for(sf_team_for(team, 100.0 * (double)state->filled->run_count),
                           json_array_size(state->labels), make_entry, state, error));
    SF_TRY(sf_parallel_for((sf_team){team.workers, 1}, state->filled->count, add_checksum, state,
                           error));
    if (!gather(state))
        return SF_NO_MEMORY(error);
    SF_TRY(slicefill_record_text(state->refill->next, NULL, &text, error));
    return json_object_set_new(report, "checksum", hexadecimal(state->checksum)) ||
                   json_object_set_new(report, "record", json_string_nocheck(text))
               ? SF_NO_MEMORY(error)
               : SLICEFILL_OK;
}

slicefill_status sf_record_make(sf_refill *refill, sf_team team, const sf_runs *drawn,
                                const sf_runs *filled, const slicefill_volume *output,
                                json_t *report, slicefill_error *error) {
    making state = {refill, drawn, filled, output, json_object_get(report, "labels"), NULL, 0};
    const size_t count = json_array_size(state.labels);
    state.entries = calloc(count + 1, sizeof(json_t *));
    if (!state.entries)
        return SF_NO_MEMORY(error);
    const slicefill_status status = make(&state, team, report, error);
    for (size_t i = 0; i < count; i++)
        json_decref(state.entries[i]);
    free(state.entries);
    return status;
}

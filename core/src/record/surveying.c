/* Holds a layer against its record, without filling it. */
#include "base/status.h"
#include "base/volume.h"
#include "context.h"
#include "record/checksums.h"
#include "record/edit_report.h"
#include "record/record.h"

#include <inttypes.h>

typedef struct {
    slicefill_record *record;
    int layer;
    sf_runs runs;
    json_t *labels;
    uint64_t checksum, drawing;
} survey;

static slicefill_status visit_labels(slicefill_context *context, const slicefill_volume *labels,
                                     sf_task visit, survey *state, slicefill_error *error) {
    if (!context)
        return SF_NO_MEMORY(error);
    const sf_team team = sf_context_team(context);
    SF_TRY(sf_volume_check(labels, "the label volume", state->record->grid.size,
                           SLICEFILL_BAD_LABELS, error));
    slicefill_status status =
        sf_runs_scan(team, labels, sf_fastest_axis(labels), &state->runs, error);
    if (status == SLICEFILL_OK)
        status =
            sf_parallel_for((sf_team){team.workers, 1}, state->runs.count, visit, state, error);
    sf_runs_free(&state->runs);
    return status;
}

static slicefill_status compare_label(void *shared, size_t index, sf_worker *worker) {
    survey *state = shared;
    sf_arena *arena = &worker->scratch;
    const slicefill_record *record = state->record;
    sf_label_runs label = state->runs.labels[index];
    const json_t *json = sf_table_get(record->tables[SF_ENTRIES], state->layer, label.value);
    state->checksum += sf_label_checksum(arena, &label);
    if (sf_entry_has(json, SF_NOTE_IN_GAP | SF_NOTE_CORRECTED | SF_NOTE_CLEARED)) {
        const sf_voxel_grid own = sf_record_grid_of(record, json);
        sf_entry entry;
        const sf_following following = sf_follow(arena, json, &own, &record->grid, &label, &entry);
        if (json_array_append_new(state->labels,
                                  json_pack("{s:I,s:o}", "label", (json_int_t)label.value, "edits",
                                            sf_edit_report(arena, following, &entry))))
            return SF_NO_MEMORY(&worker->error);
        if (following == SF_FOLLOWED)
            label = sf_set_to_runs(arena, entry.drawn, entry.drawn.axes[0]);
    }
    state->drawing += sf_label_checksum(arena, &label);
    return SLICEFILL_OK;
}

slicefill_status slicefill_record_compare(slicefill_context *context, slicefill_record *record,
                                          int layer, const slicefill_volume *labels,
                                          const char **json, slicefill_error *error) {
    survey state = {.record = record, .layer = layer, .labels = json_array()};
    const slicefill_status status = visit_labels(context, labels, compare_label, &state, error);
    json_t *root =
        json_pack("{s:o,s:o,s:o}", "checksum", json_sprintf("%016" PRIx64, state.checksum),
                  "drawing", json_sprintf("%016" PRIx64, state.drawing), "labels", state.labels);
    if (status == SLICEFILL_OK)
        return sf_record_hand_over(record, root, json, error);
    json_decref(root);
    return status;
}

static slicefill_status amend_label(void *shared, size_t index, sf_worker *worker) {
    const survey *state = shared;
    sf_arena *arena = &worker->scratch;
    slicefill_record *record = state->record;
    const sf_label_runs *label = &state->runs.labels[index];
    json_t *json = sf_table_get(record->tables[SF_ENTRIES], state->layer, label->value);
    const sf_voxel_grid own = sf_record_grid_of(record, json);
    sf_entry entry;
    if (!json)
        return SLICEFILL_OK;
    if (!sf_entry_has_voxels(json) || !json_array_size(json_object_get(json, "axes")) ||
        !sf_grid_equals(&own, &record->grid) || !sf_entry_read_voxels(arena, json, &own, &entry))
        return SF_FAIL(&worker->error, SLICEFILL_BAD_OPTION,
                       "label %" PRId64 " was not filled on this grid by this release",
                       label->value);
    const sf_voxel_set now = sf_set_of_runs(arena, label, entry.axis);
    entry.drawn = sf_set_common(arena, entry.drawn, now);
    entry.generated = sf_set_without(arena, now, entry.drawn);
    sf_entry_place(arena, json, &SF_SAME_INDICES, own.size, &(sf_extent){0}, &entry);
    for (size_t i = 0; i < entry.generated.count; i++)
        sf_note_at(&entry.slices[entry.axis], sf_place_slice(entry.generated.spans[i].start))
            ->marks |= SF_NOTE_IN_GAP;
    json_t *amended = sf_entry_write(arena, &entry);
    if (!json_object_update_missing(amended, json))
        return sf_record_put(record, SF_ENTRIES, state->layer, label->value, amended)
                   ? SLICEFILL_OK
                   : SF_NO_MEMORY(&worker->error);
    json_decref(amended);
    return SF_NO_MEMORY(&worker->error);
}

slicefill_status slicefill_record_amend(slicefill_context *context, slicefill_record *record,
                                        int layer, const slicefill_volume *labels,
                                        slicefill_error *error) {
    return visit_labels(context, labels, amend_label, &(survey){.record = record, .layer = layer},
                        error);
}

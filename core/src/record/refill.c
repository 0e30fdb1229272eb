#include "record/refill.h"

#include "base/numeric.h"
#include "base/status.h"
#include "record/edits.h"
#include "record/options.h"

#include <stdlib.h>
#include <string.h>

static int by_label(const void *a, const void *b) {
    const int64_t x = ((const sf_earlier_label *)a)->label,
                  y = ((const sf_earlier_label *)b)->label;
    return (x > y) - (x < y);
}

static bool start_from(sf_refill *refill, const slicefill_record *earlier,
                       const slicefill_options *options) {
    json_t *entries = sf_table_layer(earlier->tables[SF_ENTRIES], options->layer), *entry;
    refill->next = sf_record_like(earlier);
    refill->labels = calloc(json_object_size(entries) + 1, sizeof *refill->labels);
    if (!refill->next || !refill->labels)
        return false;
    const char *key;
    json_object_foreach(entries, key, entry) {
        refill->labels[refill->count++] =
            (sf_earlier_label){.label = sf_json_number(entry, "label"), .json = json_incref(entry)};
    }
    qsort(refill->labels, refill->count, sizeof *refill->labels, by_label);
    refill->redoes_all = earlier->is_report;
    return sf_note_planning_options(refill->next, earlier, options);
}

slicefill_status sf_refill_create(const slicefill_options *options, const int64_t size[3],
                                  sf_refill **refill, slicefill_error *error) {
    *refill = malloc(sizeof **refill);
    if (!*refill)
        return SF_NO_MEMORY(error);
    **refill = (sf_refill){.layer = options->layer,
                           .redoes_erased = options->redo_erased,
                           .are_slices_listed = options->slice_count > 0,
                           .planning_conditions = sf_planning_conditions(options)};
    const slicefill_record *given = options->record;
    if (given && (options->refill || memcmp(given->grid.size, size, sizeof given->grid.size) != 0))
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       "a record needs the labels' size in its layout, and no report beside it");
    if (given)
        return start_from(*refill, given, options) ? SLICEFILL_OK : SF_NO_MEMORY(error);
    slicefill_layout layout = SLICEFILL_LAYOUT_INIT;
    memcpy(layout.size, size, sizeof layout.size);
    layout.layer_count = sf_clamp(options->layer, 0, INT16_MAX) + 1;
    slicefill_record *own;
    SF_TRY(slicefill_record_create(&layout, &own, error));
    slicefill_status status =
        options->refill ? slicefill_record_read(own, options->refill, NULL, error) : SLICEFILL_OK;
    if (status == SLICEFILL_OK && !start_from(*refill, own, options))
        status = SF_NO_MEMORY(error);
    slicefill_record_free(own);
    return status;
}

void sf_refill_free(sf_refill *refill) {
    if (!refill)
        return;
    for (size_t i = 0; i < refill->count; i++) {
        json_decref(refill->labels[i].json);
        free(refill->labels[i].block);
        free(refill->labels[i].runs);
    }
    free(refill->labels);
    slicefill_record_free(refill->next);
    free(refill);
}

sf_earlier_label *sf_refill_find(const sf_refill *refill, int64_t label) {
    return bsearch(&(sf_earlier_label){.label = label}, refill->labels, refill->count,
                   sizeof *refill->labels, by_label);
}

sf_entry *sf_refill_entry(const sf_refill *refill, int64_t label) {
    sf_earlier_label *earlier = sf_refill_find(refill, label);
    return earlier && earlier->block ? &earlier->entry : NULL;
}

static bool keep(sf_earlier_label *earlier, sf_entry entry) {
    void *block = sf_entry_keep(&entry);
    if (!block)
        return false;
    free(earlier->block);
    earlier->block = block;
    earlier->entry = entry;
    return true;
}

/* A gap with fewer contacts has gained room. No count is below 0, which marks it. */
static void mark_gaps_with_new_room(sf_arena *arena, sf_entry *entry,
                                    const slicefill_volume *labels) {
    const int64_t *contacts = NULL;
    for (size_t i = 0; i < entry->gap_count; i++) {
        if (entry->gaps[i].contacts && !contacts)
            contacts = sf_entry_contacts(arena, entry, labels);
        if (contacts && contacts[i] < entry->gaps[i].contacts)
            entry->gaps[i].contacts = -1;
    }
}

static bool follow(const sf_refill *refill, sf_earlier_label *earlier,
                   const slicefill_volume *labels, const sf_label_runs *runs, sf_arena *arena) {
    const sf_voxel_grid own = sf_record_grid_of(refill->next, earlier->json);
    sf_entry entry;
    earlier->is_taken = true;
    earlier->following = sf_follow(arena, earlier->json, &own, &refill->next->grid, runs, &entry);
    if (earlier->following != SF_FOLLOWED)
        return true;
    if (refill->redoes_erased)
        sf_edits_forget_erasures(arena, &entry);
    /* A slice that was drawn since is not in the caller's list, and must count all the same. */
    const sf_notes *slices = &entry.slices[entry.axis];
    for (int slice = slices->first; refill->are_slices_listed && slice < slices->end; slice++)
        if ((sf_marks_at(slices, slice) & ~SF_NOTE_IN_NEW_PART) == SF_NOTE_CHANGED &&
            sf_set_slice(entry.drawn, slice).count)
            sf_note_at(slices, slice)->marks = SF_NOTE_CHANGED | SF_NOTE_CORRECTED;
    mark_gaps_with_new_room(arena, &entry, labels);
    return keep(earlier, entry);
}

static sf_slice_history history_of(const sf_entry *entry, int axis, int slice) {
    const uint8_t marks = sf_marks_at(&entry->slices[axis], slice);
    if (marks & SF_NOTE_CLEARED)
        return SF_SLICE_EDITED;
    if (!entry->is_crossing && sf_set_slice(entry->generated, slice).count)
        return SF_SLICE_GENERATED;
    if (marks & SF_NOTE_CORRECTED && marks & SF_NOTE_IN_NEW_PART)
        return SF_SLICE_GENERATED;
    if (marks & SF_NOTE_CORRECTED &&
        (entry->is_crossing || sf_set_slice(entry->drawn, slice).count))
        return SF_SLICE_EDITED;
    return marks & SF_NOTE_DRAWN    ? SF_SLICE_DRAWN
           : marks & SF_NOTE_IN_GAP ? SF_SLICE_GENERATED
                                    : SF_SLICE_UNKNOWN;
}

slicefill_status sf_refill_take(sf_refill *refill, const slicefill_volume *labels,
                                sf_label_runs *runs, sf_history *history, sf_worker *worker) {
    sf_arena *arena = &worker->scratch;
    sf_earlier_label *earlier = sf_refill_find(refill, runs->value);
    *history = (sf_history){0};
    /* Where nothing was filled, the axis was only a guess. */
    if (!earlier ||
        !sf_entry_has(earlier->json, SF_NOTE_IN_GAP | SF_NOTE_CORRECTED | SF_NOTE_CLEARED))
        return SLICEFILL_OK;
    if (!earlier->is_taken && !follow(refill, earlier, labels, runs, arena))
        return SF_NO_MEMORY(&worker->error);
    if (!earlier->block)
        return SLICEFILL_OK;
    const sf_entry *entry = &earlier->entry;
    const sf_label_runs drawn = sf_set_to_runs(arena, entry->drawn, runs->along);
    free(earlier->runs);
    earlier->runs = malloc((drawn.count + 1) * sizeof *drawn.runs);
    if (!earlier->runs)
        return SF_NO_MEMORY(&worker->error);
    runs->runs = memcpy(earlier->runs, drawn.runs, drawn.count * sizeof *drawn.runs);
    runs->count = drawn.count;
    if (!entry->is_crossing) {
        history->erased = sf_edits_erased(arena, entry);
        history->generated = sf_set_union(arena, entry->generated, history->erased);
    }
    for (int axis = 0; axis < 3; axis++) {
        const sf_notes *slices = &entry->slices[axis];
        if (slices->notes)
            history->slices[axis] = SF_ZEROED(arena, uint8_t, (size_t)labels->size[axis]);
        for (int slice = slices->first; slices->notes && slice < slices->end; slice++)
            history->slices[axis][slice] = (uint8_t)history_of(entry, axis, slice);
    }
    return SLICEFILL_OK;
}

const slicefill_gap *sf_gaps_of(const slicefill_gap *gaps, size_t *count, int64_t label) {
    size_t first = 0, end;
    for (size_t high = *count; first < high;) {
        const size_t middle = first + (high - first) / 2;
        if (gaps[middle].label < label)
            first = middle + 1;
        else
            high = middle;
    }
    for (end = first; end < *count && gaps[end].label == label;)
        end++;
    *count = end - first;
    return gaps + first;
}

typedef struct {
    sf_refill *refill;
    const slicefill_gap *gaps;
    size_t count;
    bool *must_replan;
} gap_check;

static slicefill_status check_label(void *shared, size_t index, sf_worker *worker) {
    const gap_check *check = shared;
    sf_earlier_label *earlier = &check->refill->labels[index];
    if (!earlier->block || earlier->entry.is_crossing)
        return SLICEFILL_OK;
    sf_entry entry = earlier->entry;
    const sf_notes *slices = &entry.slices[entry.axis];
    size_t count = check->count;
    const slicefill_gap *gaps = sf_gaps_of(check->gaps, &count, earlier->label);
    for (int slice = slices->first; slice < slices->end; slice++) {
        bool is_stranded = sf_marks_at(slices, slice) & (SF_NOTE_CHANGED | SF_NOTE_CORRECTED) &&
                           sf_set_slice(entry.drawn, slice).count &&
                           sf_set_slice(entry.generated, slice).count;
        for (size_t i = 0; is_stranded && i < count; i++)
            is_stranded =
                gaps[i].axis == entry.axis && (gaps[i].verdict != SLICEFILL_GAP_FILL ||
                                               slice <= gaps[i].low || slice >= gaps[i].high);
        if (is_stranded)
            sf_edits_settle_slice(&worker->scratch, &entry, slice);
    }
    if (entry.generated.count == earlier->entry.generated.count)
        return SLICEFILL_OK;
    *check->must_replan = true;
    return keep(earlier, entry) ? SLICEFILL_OK : SF_NO_MEMORY(&worker->error);
}

slicefill_status sf_refill_check_gaps(sf_refill *refill, sf_team team, const slicefill_gap *gaps,
                                      size_t count, bool *must_replan, slicefill_error *error) {
    *must_replan = false;
    return sf_parallel_for((sf_team){team.workers, 1}, refill->count, check_label,
                           &(gap_check){refill, gaps, count, must_replan}, error);
}

#include "record/refresh.h"

#include "base/numeric.h"
#include "base/status.h"
#include "record/edits.h"
#include "record/options.h"

#include <stdlib.h>
#include <string.h>

/* The lowest and the highest label that have a gap redone on a slice; both are 0 if none has. */
typedef struct {
    int64_t lowest, highest;
} redoers;

typedef struct {
    const sf_refresh *refresh;
    bool redoes_all;
    redoers *redone[3]; /* by slice */
    sf_runs output;
} refreshing;

static bool has_mark(const sf_entry *entry, int axis, int first, int last, uint8_t mark) {
    for (int slice = first; slice <= last; slice++)
        if (sf_marks_at(&entry->slices[axis], slice) & mark)
            return true;
    return false;
}

static void redo(const sf_entry *entry, const sf_filled_gap *gap) {
    for (int slice = gap->low + 1; slice < gap->high; slice++) {
        sf_note *note = sf_note_at(&entry->slices[gap->axis], slice);
        if (note)
            note->marks |= SF_NOTE_REDONE;
    }
}

static void mark_every_slice(const sf_entry *entry, bool is_redone) {
    for (const sf_notes *slices = entry->slices; slices < entry->slices + 3; slices++)
        for (int i = 0; i < slices->end - slices->first; i++)
            slices->notes[i].marks =
                (slices->notes[i].marks & ~SF_NOTE_REDONE) | (is_redone ? SF_NOTE_REDONE : 0);
}

static bool any_slice_has(const sf_entry *entry, uint8_t mark) {
    for (int axis = 0; axis < 3; axis++)
        if (has_mark(entry, axis, entry->slices[axis].first, entry->slices[axis].end, mark))
            return true;
    return false;
}

/* What emptied a slice may be gone, and there are no contacts to tell by. */
static bool has_empty_slice(const sf_entry *entry, const sf_filled_gap *gap) {
    if (gap->way) /* a tip is empty beyond its end */
        return !sf_set_slice(entry->generated, gap->way > 0 ? gap->low + 1 : gap->high - 1).count;
    for (int slice = gap->low + 1; !entry->is_crossing && slice < gap->high; slice++)
        if (!sf_set_slice(entry->generated, slice).count)
            return true;
    return false;
}

static uint64_t stated_hash(const json_t *entry, const char *key) {
    const char *text = json_string_value(json_object_get(entry, key));
    return text ? strtoull(text, NULL, 16) : 0;
}

/* Marks the gaps that are new, gone, edited or roomier. */
static slicefill_status find_changed_gaps(void *shared, size_t index, sf_worker *worker) {
    const refreshing *state = shared;
    const sf_refill *refill = state->refresh->refill;
    sf_earlier_label *earlier = &refill->labels[index];
    const sf_entry *entry = &earlier->entry;
    if (!earlier->block)
        return SLICEFILL_OK;
    /* A gap that was filled with the scan is not made worse for want of it. */
    earlier->is_stale = state->redoes_all ||
                        stated_hash(earlier->json, "conditions") != refill->conditions ||
                        (refill->scan && stated_hash(earlier->json, "scan") != refill->scan);
    mark_every_slice(entry, earlier->is_stale);

    /* A tip depends on how the whole of its part is drawn. */
    const bool is_edited = any_slice_has(entry, SF_NOTE_CHANGED);
    size_t count = state->refresh->gap_count, planned = 0;
    const slicefill_gap *gaps = sf_gaps_of(state->refresh->gaps, &count, earlier->label);
    sf_filled_gap *now = SF_NEW(&worker->scratch, sf_filled_gap, count + 1);
    for (size_t i = 0; i < count; i++)
        if (gaps[i].verdict == SLICEFILL_GAP_FILL)
            now[planned++] = (sf_filled_gap){gaps[i].axis, gaps[i].low, gaps[i].high, 0, 0};
    qsort(now, planned, sizeof *now, sf_compare_gaps);
    for (size_t i = 0, j = 0; i < planned || j < entry->gap_count;) {
        const int order = i == planned            ? 1
                          : j == entry->gap_count ? -1
                                                  : sf_compare_gaps(&now[i], &entry->gaps[j]);
        const sf_filled_gap *gap = order < 0 ? &now[i] : &entry->gaps[j];
        earlier->is_stale |= order || gap->contacts < 0;
        if (order || gap->contacts < 0 || has_empty_slice(entry, gap) ||
            has_mark(entry, gap->axis, gap->low, gap->high, SF_NOTE_CHANGED) ||
            (gap->way && is_edited))
            redo(entry, gap);
        i += order <= 0;
        j += order >= 0;
    }
    if (entry->is_crossing && (earlier->is_stale || is_edited))
        mark_every_slice(entry, true);
    return SLICEFILL_OK;
}

/* Two parts' gaps may share slices, and a slice is redone or kept as a whole. */
bool sf_refresh_keeps(const sf_refresh *refresh, const slicefill_gap *gap) {
    const sf_entry *entry = sf_refill_entry(refresh->refill, gap->label);
    return gap->verdict == SLICEFILL_GAP_FILL && entry &&
           sf_note_at(&entry->slices[gap->axis], gap->low + 1) &&
           !has_mark(entry, gap->axis, gap->low + 1, gap->high - 1, SF_NOTE_REDONE);
}

static bool meets_other_label(const redoers *redone, const sf_filled_gap *gap, int64_t label) {
    for (int slice = gap->low + 1; slice < gap->high; slice++)
        if (redone[slice].lowest &&
            (redone[slice].lowest != label || redone[slice].highest != label))
            return true;
    return false;
}

static slicefill_status spread_changes(void *shared, size_t index, sf_worker *worker) {
    (void)worker;
    const refreshing *state = shared;
    const sf_earlier_label *earlier = &state->refresh->refill->labels[index];
    const sf_entry *entry = &earlier->entry;
    if (!earlier->block || entry->is_crossing)
        return SLICEFILL_OK;
    /* A label that lost voxels to another must compete with it wherever that one is redone. */
    const bool is_edited = any_slice_has(entry, SF_NOTE_CHANGED);
    for (size_t i = 0; is_edited && i < entry->gap_count; i++)
        if (meets_other_label(state->redone[entry->axis], &entry->gaps[i], earlier->label))
            redo(entry, &entry->gaps[i]);
    return SLICEFILL_OK;
}

slicefill_status sf_refresh_choose(const sf_refresh *refresh, sf_team team, const char *method,
                                   const slicefill_volume *image, const slicefill_options *options,
                                   slicefill_error *error) {
    sf_refill *refill = refresh->refill;
    if (!sf_note_filling_options(refill->next, refill->layer, method, options))
        return SF_NO_MEMORY(error);
    refill->conditions = sf_filling_conditions(refill->planning_conditions, method, options);
    refill->scan = sf_scan_checksum(image);
    if (!refill->count)
        return SLICEFILL_OK;
    /* Neither a model file's content nor each voxel's uncertainty is in the record. */
    refreshing state = {.refresh = refresh,
                        .redoes_all = refill->redoes_all || options->model || options->uncertainty};
    SF_TRY(sf_parallel_for(team, refill->count, find_changed_gaps, &state, error));
    const int64_t *size = refill->next->grid.size;
    redoers *all = calloc((size_t)(size[0] + size[1] + size[2]), sizeof *all);
    if (!all)
        return SF_NO_MEMORY(error);
    for (int axis = 0; axis < 3; axis++)
        state.redone[axis] = axis ? state.redone[axis - 1] + size[axis - 1] : all;
    for (const slicefill_gap *gap = refresh->gaps; gap < refresh->gaps + refresh->gap_count; gap++)
        if (gap->verdict == SLICEFILL_GAP_FILL && !sf_refresh_keeps(refresh, gap))
            for (int slice = gap->low + 1; slice < gap->high; slice++) {
                redoers *own = &state.redone[gap->axis][slice];
                *own = (redoers){own->lowest ? own->lowest : gap->label, gap->label};
            }
    const slicefill_status status =
        sf_parallel_for(team, refill->count, spread_changes, &state, error);
    free(all);
    return status;
}

void sf_refresh_restore(const sf_refresh *refresh) {
    const sf_refill *refill = refresh->refill;
    for (const sf_earlier_label *earlier = refill->labels; earlier < refill->labels + refill->count;
         earlier++) {
        const sf_entry *entry = &earlier->entry;
        if (entry->is_crossing && entry->gap_count && !any_slice_has(entry, SF_NOTE_REDONE))
            sf_set_paint(entry->generated, refresh->output, earlier->label);
        int painted = -1; /* up to this slice */
        for (size_t i = 0; !entry->is_crossing && i < entry->gap_count; i++)
            for (int slice = sf_max(entry->gaps[i].low, painted) + 1; slice < entry->gaps[i].high;
                 painted = slice++)
                if (!(sf_marks_at(&entry->slices[entry->axis], slice) & SF_NOTE_REDONE))
                    sf_set_paint(sf_set_slice(entry->generated, slice), refresh->output,
                                 earlier->label);
    }
}

static bool is_kept_slice(const sf_entry *entry, int slice) {
    const uint8_t marks = sf_marks_at(&entry->slices[entry->axis], slice);
    return !entry->is_crossing && marks & SF_NOTE_IN_GAP && !(marks & SF_NOTE_REDONE);
}

static sf_voxel_set claimed_voxels(sf_arena *arena, int axis, int slice, sf_box box, sf_box ranked,
                                   const uint8_t *ranks) {
    sf_voxel_set claimed = sf_set_empty(axis);
    claimed.spans = SF_NEW(arena, sf_voxel_span, sf_box_area(box) / 2 + (size_t)sf_box_height(box));
    for (int v = box.v0; v < box.v1; v++) {
        const int64_t row = slice * SF_NEXT_SLICE + v * SF_NEXT_ROW;
        for (int u = box.u0; u < box.u1; u++) {
            const int start = u;
            while (u < box.u1 && ranks[sf_box_index(ranked, u, v)])
                u++;
            if (u > start)
                claimed.spans[claimed.count++] = (sf_voxel_span){row + start, row + u};
        }
    }
    return claimed;
}

void sf_refresh_withhold(sf_arena *arena, const sf_entry *entry, int slice, sf_box box,
                         sf_box ranked, uint8_t *ranks) {
    const bool is_kept = is_kept_slice(entry, slice);
    if (sf_box_is_empty(box) || (!is_kept && !sf_set_slice(entry->settled, slice).count))
        return;
    const sf_voxel_set all = claimed_voxels(arena, entry->axis, slice, box, ranked, ranks);
    const sf_entry here = {
        .drawn = sf_set_ordered_like(arena, sf_set_slice(entry->drawn, slice), all),
        .generated = sf_set_ordered_like(arena, sf_set_slice(entry->generated, slice), all),
        .settled = sf_set_ordered_like(arena, sf_set_slice(entry->settled, slice), all)};
    const sf_voxel_set claimed = sf_set_without(arena, all, here.drawn);
    const sf_voxel_set withheld = is_kept ? sf_set_without(arena, claimed, here.generated)
                                          : sf_edits_overruled(arena, &here, claimed);
    for (const sf_voxel_span *span = withheld.spans; span < withheld.spans + withheld.count; span++)
        memset(ranks + sf_box_index(ranked, sf_place_u(span->start), sf_place_v(span->start)), 0,
               (size_t)(span->end - span->start));
}

static slicefill_status take_back(void *shared, size_t index, sf_worker *worker) {
    const refreshing *state = shared;
    const sf_label_runs *label = &state->output.labels[index];
    const sf_entry *entry = sf_refill_entry(state->refresh->refill, label->value);
    sf_arena *arena = &worker->scratch;
    if (!entry || !entry->settled.count)
        return SLICEFILL_OK;
    const sf_voxel_set generated =
        sf_set_without(arena, sf_set_of_runs(arena, label, entry->axis), entry->drawn);
    sf_set_paint(sf_edits_overruled(arena, entry, generated), state->refresh->output, 0);
    return SLICEFILL_OK;
}

slicefill_status sf_refresh_take_back(const sf_refresh *refresh, sf_team team,
                                      slicefill_error *error) {
    refreshing state = {.refresh = refresh};
    slicefill_status status =
        sf_runs_scan(team, refresh->output, sf_fastest_axis(refresh->output), &state.output, error);
    if (status == SLICEFILL_OK)
        status = sf_parallel_for(team, state.output.count, take_back, &state, error);
    sf_runs_free(&state.output);
    return status;
}

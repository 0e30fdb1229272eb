#include "record/edits.h"

#include "record/outline_noise.h"
#include "shapes/regions.h"

/* Marks of a region. */
enum {
    HAD_DRAWN = 1,
    HAD_GENERATED = 2,
    HAS_VOXELS = 4,
    IS_EDITED = 8,
    IS_SETTLED = 16,
    IS_OLD = 32
};
enum { IS_CORRECTED = HAD_GENERATED | IS_EDITED };

static void mark_slices(const sf_notes *slices, sf_voxel_set set, uint8_t mark) {
    for (size_t i = 0; i < set.count; i++)
        sf_note_at(slices, sf_place_slice(set.spans[i].start))->marks |= mark;
}

/* Regions that hang together within a gap are one part's. Whoever corrects one of them has looked
 * at the others on its slice, and those are taken as they are. */
static void spread_to_whole_parts(sf_arena *arena, sf_set_regions regions) {
    const sf_voxel_span *spans = regions.set.spans;
    const int count = (int)regions.set.count;
    /* Region n is node n from below. From above it is node count + n if it was drawn, since a part
     * is not followed through a drawn contour. */
    int *parts = sf_sets_create(arena, 2 * count + 1);
    for (sf_span_pairs pair = {0}; sf_set_next_stacked(regions.set, &pair);) {
        const int below = regions.of_span[pair.below];
        sf_sets_join(parts, regions.marks[below] & HAD_GENERATED ? below : count + below,
                     regions.of_span[pair.above]);
    }
    int *corrected_on = SF_ZEROED(arena, int, 2 * (size_t)count + 1); /* by part: its slice + 1 */
    for (int first = 0, end; first < count; first = end) {
        const int slice = sf_place_slice(spans[first].start);
        for (end = first; end < count && sf_place_slice(spans[end].start) == slice; end++)
            if ((regions.marks[end] & IS_CORRECTED) == IS_CORRECTED)
                corrected_on[sf_sets_root(parts, end)] = slice + 1;
        for (int i = first; i < end; i++)
            if (regions.marks[i] & HAD_GENERATED &&
                corrected_on[sf_sets_root(parts, i)] == slice + 1)
                regions.marks[i] |= IS_EDITED;
    }
}

/* A part that has just been drawn was not yet there when the slices between its contours were
 * corrected, so those say nothing of it. */
static void mark_slices_of_new_parts(sf_arena *arena, const sf_entry *entry, sf_set_regions regions,
                                     sf_voxel_set before) {
    for (int step = -1; step <= 1; step++)
        sf_set_regions_mark(regions, sf_set_shifted(arena, before, step * SF_NEXT_SLICE), IS_OLD);
    const sf_extent added = sf_set_extent(sf_set_regions_pick(arena, regions, HAS_VOXELS, IS_OLD));
    for (int slice = added.low[entry->axis] + 1; slice < added.high[entry->axis] - 1; slice++)
        sf_note_at(&entry->slices[entry->axis], slice)->marks |= SF_NOTE_IN_NEW_PART;
}

static void judge_regions(sf_arena *arena, sf_entry *entry, sf_voxel_set before, sf_voxel_set now,
                          sf_voxel_set edits) {
    const sf_set_regions regions = sf_set_regions_find(
        arena, sf_set_union(arena, sf_set_union(arena, before, now), entry->settled), true);
    sf_set_regions_mark(regions, entry->drawn, HAD_DRAWN);
    sf_set_regions_mark(regions, entry->generated, HAD_GENERATED);
    sf_set_regions_mark(regions, now, HAS_VOXELS);
    sf_set_regions_mark(regions, edits, IS_EDITED);
    spread_to_whole_parts(arena, regions);
    const sf_voxel_set corrected = sf_set_regions_pick(arena, regions, IS_CORRECTED, 0);
    const sf_voxel_set untouched = sf_set_regions_pick(arena, regions, HAD_GENERATED, IS_EDITED);
    /* A contour that is taken away leaves a gap, even if it began as a correction. */
    const sf_voxel_set withdrawn =
        sf_set_regions_pick(arena, regions, HAD_DRAWN | IS_EDITED, HAD_GENERATED | HAS_VOXELS);
    entry->generated = sf_set_common(arena, sf_set_without(arena, now, entry->drawn), untouched);
    entry->settled =
        sf_set_union(arena, sf_set_without(arena, entry->settled, withdrawn), corrected);

    const sf_notes *slices = &entry->slices[entry->axis];
    mark_slices(slices, edits, SF_NOTE_CHANGED);
    for (int slice = slices->first; slice < slices->end; slice++) {
        sf_note *note = sf_note_at(slices, slice);
        const bool is_empty = !sf_set_slice(now, slice).count;
        if (!(note->marks & SF_NOTE_CHANGED))
            continue;
        if (!is_empty && note->marks & SF_NOTE_CLEARED)
            note->marks |= SF_NOTE_CORRECTED;
        note->marks &= ~SF_NOTE_CLEARED;
        if (sf_set_slice(corrected, slice).count)
            note->marks |= is_empty ? SF_NOTE_CLEARED : SF_NOTE_CORRECTED;
        if (is_empty)
            note->marks &= ~SF_NOTE_CORRECTED;
    }
    mark_slices_of_new_parts(arena, entry, regions, before);
}

void sf_edits_mark_slice(sf_note *note, bool is_empty) {
    const bool was_drawn = (note->marks & (SF_NOTE_DRAWN | SF_NOTE_CLEARED)) == SF_NOTE_DRAWN;
    note->marks = (note->marks & (SF_NOTE_DRAWN | SF_NOTE_IN_GAP)) | SF_NOTE_CHANGED;
    if (!was_drawn && (!is_empty || note->marks & SF_NOTE_IN_GAP))
        note->marks |= is_empty ? SF_NOTE_CLEARED : SF_NOTE_CORRECTED;
}

static int count_slices(sf_voxel_set set) {
    int count = set.count > 0;
    for (size_t i = 1; i < set.count; i++)
        count += sf_place_slice(set.spans[i].start) != sf_place_slice(set.spans[i - 1].start);
    return count;
}

/* Where planes cross, an edit changes slices across every axis. It was made across the one with the
 * fewest changes, and each of those slices becomes one more plane. */
static void judge_planes(sf_arena *arena, sf_entry *entry, sf_voxel_set now, sf_voxel_set edits) {
    sf_voxel_set fewest = edits;
    for (int axis = 2; axis >= 0; axis--)
        if (entry->slices[axis].notes) {
            const sf_voxel_set across = sf_set_across(arena, edits, axis);
            fewest = count_slices(across) < count_slices(fewest) ? across : fewest;
        }
    const int axis = fewest.axes[2];
    const sf_notes *slices = &entry->slices[axis];
    const sf_voxel_set present = sf_set_across(arena, now, axis);
    const sf_voxel_set generated = sf_set_across(arena, entry->generated, axis);
    for (int slice = slices->first; slice < slices->end; slice++) {
        if (!sf_set_slice(fewest, slice).count)
            continue;
        sf_note *note = sf_note_at(slices, slice);
        /* Beyond the outermost plane, a slice was filled by another axis's gaps. */
        if (sf_set_slice(generated, slice).count)
            note->marks |= SF_NOTE_IN_GAP;
        sf_edits_mark_slice(note, !sf_set_slice(present, slice).count);
    }
    sf_voxel_set kept = sf_set_across(arena, sf_set_common(arena, entry->generated, now), axis);
    size_t count = 0;
    for (size_t i = 0; i < kept.count; i++)
        if (!(sf_marks_at(slices, sf_place_slice(kept.spans[i].start)) & SF_NOTE_CHANGED))
            kept.spans[count++] = kept.spans[i];
    kept.count = count;
    entry->generated = sf_set_across(arena, kept, entry->axis);
}

bool sf_edits_find(sf_arena *arena, sf_entry *entry, sf_voxel_set now, bool may_be_noisy) {
    const sf_voxel_set before = sf_set_union(arena, entry->drawn, entry->generated);
    if (sf_set_equals(before, now))
        return true;
    const sf_voxel_set edits = may_be_noisy && !entry->is_crossing
                                   ? sf_edits_among_noise(arena, before, now)
                                   : sf_set_difference(arena, before, now);
    if (entry->is_crossing)
        judge_planes(arena, entry, now, edits);
    else
        judge_regions(arena, entry, before, now, edits);
    entry->drawn = sf_set_without(arena, now, entry->generated);
    const sf_notes *slices = &entry->slices[entry->axis];
    for (int slice = slices->first; slice < slices->end; slice++)
        if (sf_set_slice(before, slice).count && !sf_set_slice(edits, slice).count)
            return true;
    return entry->generated.count > 0;
}

void sf_edits_settle_slice(sf_arena *arena, sf_entry *entry, int slice) {
    const sf_voxel_set generated = sf_set_slice(entry->generated, slice);
    entry->drawn = sf_set_union(arena, entry->drawn, generated);
    entry->settled = sf_set_union(arena, entry->settled, generated);
    entry->generated = sf_set_without(arena, entry->generated, generated);
    sf_note_at(&entry->slices[entry->axis], slice)->marks |= SF_NOTE_CORRECTED | SF_NOTE_CHANGED;
}

sf_voxel_set sf_edits_erased(sf_arena *arena, const sf_entry *entry) {
    const sf_set_regions regions = sf_set_regions_find(arena, entry->settled, true);
    sf_set_regions_mark(regions, entry->drawn, HAS_VOXELS);
    return sf_set_regions_pick(arena, regions, 0, HAS_VOXELS);
}

void sf_edits_forget_erasures(sf_arena *arena, sf_entry *entry) {
    const sf_voxel_set erased = sf_edits_erased(arena, entry);
    entry->settled = sf_set_without(arena, entry->settled, erased);
    for (int axis = 0; axis < 3; axis++) {
        const sf_notes *slices = &entry->slices[axis];
        for (int slice = slices->first; slice < slices->end; slice++) {
            sf_note *note = sf_note_at(slices, slice);
            const bool had_erasure = axis == entry->axis && sf_set_slice(erased, slice).count;
            if (note->marks & SF_NOTE_CLEARED ||
                (had_erasure && !sf_set_slice(entry->settled, slice).count))
                note->marks = SF_NOTE_IN_GAP | SF_NOTE_CHANGED;
            else if (had_erasure)
                note->marks |= SF_NOTE_CHANGED;
        }
    }
}

sf_voxel_set sf_edits_overruled(sf_arena *arena, const sf_entry *entry, sf_voxel_set generated) {
    const sf_set_regions regions = sf_set_regions_find(arena, generated, true);
    sf_set_regions_mark(regions, entry->settled, IS_SETTLED);
    sf_set_regions_mark(regions, entry->generated, HAD_GENERATED);
    /* Another part's region may have grown into a settled one, and loses only what it took. */
    return sf_set_union(arena, sf_set_regions_pick(arena, regions, IS_SETTLED, HAD_GENERATED),
                        sf_set_common(arena, generated, entry->settled));
}

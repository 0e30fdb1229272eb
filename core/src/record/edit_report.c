#include "record/edit_report.h"

#include "record/edits.h"

int sf_edited_axis(const sf_entry *entry) {
    for (int axis = 0; entry->is_crossing && axis < 3; axis++)
        for (int slice = entry->slices[axis].first; slice < entry->slices[axis].end; slice++)
            if (sf_marks_at(&entry->slices[axis], slice) & SF_NOTE_CHANGED)
                return axis;
    return entry->axis;
}

sf_notes sf_slices_holding(sf_arena *arena, const sf_entry *entry, sf_voxel_set set,
                           sf_voxel_set unless) {
    const int axis = sf_edited_axis(entry);
    sf_notes copy = entry->slices[axis];
    copy.notes = SF_NEW(arena, sf_note, (size_t)(copy.end - copy.first) + 1);
    set = sf_set_across(arena, set, axis);
    unless = sf_set_across(arena, unless, axis);
    for (int slice = copy.first; slice < copy.end; slice++) {
        sf_note *note = &copy.notes[slice - copy.first];
        *note = entry->slices[axis].notes[slice - copy.first];
        if (sf_set_slice(set, slice).count && !sf_set_slice(unless, slice).count)
            note->marks |= SF_NOTE_LISTED;
    }
    return copy;
}

/* Cleared slices and those with an erased region, if the label goes on at both sides. */
static sf_notes erased_inside(sf_arena *arena, const sf_entry *entry) {
    const int axis = sf_edited_axis(entry);
    const sf_extent extent = sf_set_extent(entry->drawn);
    const sf_notes slices =
        sf_slices_holding(arena, entry, sf_edits_erased(arena, entry), sf_set_empty(axis));
    for (int slice = slices.first; slice < slices.end; slice++) {
        sf_note *note = sf_note_at(&slices, slice);
        const bool is_erased = note->marks & (SF_NOTE_LISTED | SF_NOTE_CLEARED);
        const bool is_inside = slice >= extent.low[axis] && slice < extent.high[axis];
        note->marks = is_erased && is_inside ? SF_NOTE_LISTED : 0;
    }
    return slices;
}

json_t *sf_edit_report(sf_arena *arena, sf_following following, const sf_entry *entry) {
    static const char *const causes[] = {
        [SF_LOST_TO_GRID] = "grid", [SF_LOST_TO_EDITS] = "edits", [SF_LOST_TO_DAMAGE] = "damage"};
    if (following != SF_FOLLOWED)
        return json_pack("{s:s}", "lost", causes[following]);
    const int axis = sf_edited_axis(entry);
    const sf_notes *slices = &entry->slices[axis];
    const sf_notes erased = erased_inside(arena, entry);
    const sf_notes generated =
        sf_slices_holding(arena, entry, entry->generated, sf_set_empty(axis));
    json_t *edits = json_pack("{s:i,s:[],s:o,s:o,s:o,s:o}", "axis", axis, "axes", "changed",
                              sf_notes_list(slices, SF_NOTE_CHANGED, false), "corrected",
                              sf_notes_list(slices, SF_NOTE_CORRECTED, false), "erased",
                              sf_notes_list(&erased, SF_NOTE_LISTED, false), "generated",
                              sf_notes_list(&generated, SF_NOTE_LISTED, true));
    for (int used = 0; edits && used < 3; used++)
        if (entry->slices[used].notes &&
            json_array_append_new(json_object_get(edits, "axes"), json_integer(used))) {
            json_decref(edits);
            return NULL;
        }
    return edits;
}

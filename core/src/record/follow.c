#include "record/follow.h"

#include "record/checksums.h"
#include "record/edits.h"

typedef struct {
    sf_arena *arena;
    const json_t *json;
    const sf_voxel_grid *own, *grid;
    sf_entry entry;      /* on its own grid */
    sf_voxel_set before; /* the label as the entry has it */
    sf_extent was, is;   /* no voxels if the entry does not say */
    sf_voxel_set now;
} search;

/* One way in which the entry's voxels may have come to lie. */
typedef struct {
    slicefill_grid_map map;
    sf_voxel_set moved; /* what the entry's voxels become, or the label's when moved back */
    int64_t misfit;     /* voxels or slices that would have been edited */
} reading;

static reading read_as(const search *state, slicefill_grid_map map) {
    sf_arena *arena = state->arena;
    reading way = {.map = map};
    if (sf_entry_has_voxels(state->json)) {
        way.moved =
            sf_set_mapped(arena, state->before, &map, state->grid->size, state->now.axes[2]);
        way.misfit = sf_set_voxels(sf_set_difference(arena, way.moved, state->now));
        return way;
    }
    const slicefill_grid_map back = sf_map_inverse(&map);
    sf_entry entry = state->entry;
    int axis;
    bool *changed;
    way.moved = sf_set_mapped(arena, state->now, &back, state->own->size, entry.axis);
    way.misfit =
        sf_checksums_compare(arena, state->json, state->own, way.moved, &entry, &axis, &changed)
            .changed;
    return way;
}

/* Geometry alone cannot tell: a new grid leaves a structure in place, while hardening a transform
 * takes it along. So the voxels decide, and a tie between different readings decides nothing. */
static bool choose_map(const search *state, slicefill_grid_map *map) {
    reading ways[3];
    int count = 0;
    if (sf_grid_match(state->own, state->grid, map))
        ways[count++] = read_as(state, *map);
    if (count && !ways[0].misfit)
        return true;

    slicefill_grid_map carried = SF_SAME_INDICES;
    bool has_same_box = state->was.voxels;
    for (int axis = 0; axis < 3; axis++) {
        carried.first[axis] = state->is.low[axis] - state->was.low[axis];
        has_same_box &= state->is.high[axis] - state->was.high[axis] == carried.first[axis];
    }
    const bool has_same_size = sf_grid_sizes_equal(state->own, state->grid);
    const int axis = state->entry.axis;
    /* Slices can be alike, so many matches prove nothing: it must beat a rival, or its ends fit. */
    if (has_same_size && (count ? !sf_map_equals(map, &SF_SAME_INDICES)
                                : state->was.voxels && !carried.first[axis] &&
                                      state->is.high[axis] == state->was.high[axis]))
        ways[count++] = read_as(state, SF_SAME_INDICES);
    if (has_same_box) {
        ways[count] = read_as(state, carried);
        count += !ways[count].misfit || (!count && !state->grid->is_placed);
    }
    const reading *best = ways;
    for (int i = 1; i < count; i++)
        best = ways[i].misfit < best->misfit ? &ways[i] : best;
    for (int i = 0; i < count; i++)
        if (ways[i].misfit == best->misfit && !sf_set_equals(ways[i].moved, best->moved))
            return false;
    if (count)
        *map = best->map;
    return count;
}

/* Where a crop cuts through a gap, its last slice stands in for the contour that is gone. */
static void settle_cut_ends(const search *state, const slicefill_grid_map *map, sf_entry *entry) {
    const int axis = state->entry.axis;
    const int64_t last = state->grid->size[entry->axis] - 1;
    const int64_t ends[2] = {sf_map_slice(map, axis, state->was.low[axis]),
                             sf_map_slice(map, axis, state->was.high[axis] - 1)};
    for (int i = 0; i < 2 && state->was.voxels; i++) {
        const int edge = ends[i] < 0 ? 0 : (int)last;
        if ((ends[i] < 0 || ends[i] > last) && sf_set_slice(entry->generated, edge).count)
            sf_edits_settle_slice(state->arena, entry, edge);
    }
}

/* False if every slice has changed. */
static bool place_by_checksums(const search *state, const slicefill_grid_map *map,
                               sf_entry *entry) {
    sf_arena *arena = state->arena;
    const slicefill_grid_map back = sf_map_inverse(map);
    const sf_voxel_set now = sf_set_mapped(arena, state->now, &back, state->own->size, entry->axis);
    int axis;
    bool *changed;
    if (sf_checksums_compare(arena, state->json, state->own, now, entry, &axis, &changed)
            .are_all_changed)
        return false;
    sf_entry_place(arena, state->json, map, state->grid->size, &state->is, entry);
    const sf_voxel_set across = sf_set_across(arena, state->now, map->axis[axis]);
    for (int old = 0; old < state->own->size[axis]; old++) {
        const int64_t slice = sf_map_slice(map, axis, old);
        sf_note *note = sf_note_at(&entry->slices[map->axis[axis]], slice);
        if (!changed[old] || !note)
            continue;
        const sf_voxel_set voxels = sf_set_slice(across, (int)slice);
        sf_edits_mark_slice(note, !voxels.count);
        if (!entry->is_crossing && note->marks & SF_NOTE_IN_GAP)
            entry->settled = sf_set_union(arena, entry->settled, voxels);
    }
    return true;
}

/* The Segment Editor's tags had the label's box, as a corner and a size in z, y, x order. */
static sf_extent stated_extent(const json_t *json) {
    const json_t *box = json_object_get(json, "box");
    sf_extent extent = {.voxels = json_is_array(box)};
    for (size_t axis = 0; axis < 3; axis++) {
        extent.low[axis] =
            (int16_t)json_integer_value(json_array_get(json_array_get(box, 0), 2 - axis));
        extent.high[axis] =
            extent.low[axis] +
            (int16_t)json_integer_value(json_array_get(json_array_get(box, 1), 2 - axis));
    }
    return extent;
}

sf_following sf_follow(sf_arena *arena, const json_t *json, const sf_voxel_grid *own,
                       const sf_voxel_grid *grid, const sf_label_runs *label, sf_entry *entry) {
    search state = {.arena = arena, .json = json, .own = own, .grid = grid};
    if (!sf_entry_read_voxels(arena, json, own, &state.entry))
        return SF_LOST_TO_DAMAGE;
    state.before = sf_set_union(arena, state.entry.drawn, state.entry.generated);
    state.was = sf_entry_has_voxels(json) ? sf_set_extent(state.before) : stated_extent(json);
    state.is = sf_extent_of(label);
    state.now = sf_set_of_runs(arena, label, state.entry.axis);
    slicefill_grid_map map;
    if (!choose_map(&state, &map))
        return SF_LOST_TO_GRID;

    *entry = state.entry;
    bool has_match = true;
    if (sf_entry_has_voxels(json))
        sf_entry_place(arena, json, &map, grid->size, &state.is, entry);
    else
        has_match = place_by_checksums(&state, &map, entry);
    if (!has_match || !sf_edits_find(arena, entry, sf_set_across(arena, state.now, entry->axis),
                                     own->holds_outlines || grid->holds_outlines))
        return sf_grid_equals(own, grid) ? SF_LOST_TO_EDITS : SF_LOST_TO_GRID;
    settle_cut_ends(&state, &map, entry);
    return SF_FOLLOWED;
}

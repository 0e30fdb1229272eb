#include "record/checksums.h"

#include "base/status.h"
#include "base/volume.h"
#include "context.h"

#include <stdlib.h>
#include <string.h>

uint64_t sf_label_checksum(sf_arena *arena, const sf_label_runs *label) {
    const sf_extent extent = sf_extent_of(label);
    const sf_profile profile = sf_profile_of(arena, label, &extent, 2);
    uint64_t hash = 0;
    for (int slice = profile.first; slice < profile.end; slice++)
        hash = sf_hash(hash + (uint64_t)slice, sf_profile_checksum(&profile, slice));
    return hash;
}

enum { UNLISTED, GENERATED, DRAWN };

typedef struct {
    int axis;
    uint8_t *kinds;
    bool *changed;
    sf_slice_changes changes;
} compared_axis;

static compared_axis compare_axis(sf_arena *arena, const json_t *across, const sf_voxel_grid *grid,
                                  const sf_label_runs *now) {
    const int axis = (int)sf_json_number(across, "axis");
    const size_t size = (size_t)grid->size[axis];
    compared_axis found = {axis, SF_ZEROED(arena, uint8_t, size), SF_NEW(arena, bool, size), {0}};
    uint64_t *checksums = SF_ZEROED(arena, uint64_t, size);
    const char *keys[] = {
        [UNLISTED] = "other_slices", [GENERATED] = "generated", [DRAWN] = "drawn"};
    size_t index;
    const json_t *item;
    for (int kind = UNLISTED; kind <= DRAWN; kind++)
        json_array_foreach(json_object_get(across, keys[kind]), index, item) {
            const char *checksum = json_string_value(json_object_get(item, "checksum"));
            found.kinds[sf_listed_slice(item)] = (uint8_t)kind;
            if (checksum)
                checksums[sf_listed_slice(item)] = strtoull(checksum, NULL, 16);
        }
    json_array_foreach(json_object_get(across, "cleared"), index, item) {
        found.kinds[sf_listed_slice(item)] = UNLISTED;
    }
    const sf_extent extent = sf_extent_of(now);
    const sf_profile profile = sf_profile_of(arena, now, &extent, axis);
    bool knows_drawn = false, has_match = false;
    for (size_t slice = 0; slice < size; slice++) {
        const uint64_t checksum = sf_profile_checksum(&profile, (int)slice);
        const bool is_drawn = found.kinds[slice] == DRAWN;
        found.changed[slice] =
            is_drawn && !checksums[slice] ? !checksum : checksum != checksums[slice];
        found.changes.changed += found.changed[slice];
        knows_drawn |= is_drawn && checksums[slice];
        has_match |= checksum && checksum == checksums[slice];
    }
    found.changes.are_all_changed = knows_drawn && !has_match;
    return found;
}

static sf_voxel_set on_slices(sf_arena *arena, sf_voxel_set set, const compared_axis *across,
                              int kind, bool or_changed) {
    const sf_voxel_set all = sf_set_across(arena, set, across->axis);
    sf_voxel_set picked = all;
    picked.spans = SF_NEW(arena, sf_voxel_span, all.count + 1);
    picked.count = 0;
    for (size_t i = 0; i < all.count; i++) {
        const int slice = sf_place_slice(all.spans[i].start);
        if (across->kinds[slice] == kind || (or_changed && across->changed[slice]))
            picked.spans[picked.count++] = all.spans[i];
    }
    return sf_set_across(arena, picked, set.axes[2]);
}

sf_slice_changes sf_checksums_compare(sf_arena *arena, const json_t *json,
                                      const sf_voxel_grid *grid, sf_voxel_set now, sf_entry *entry,
                                      int *axis, bool **changed) {
    const json_t *axes = json_object_get(json, "axes");
    const sf_label_runs runs = sf_set_to_runs(arena, now, now.axes[0]);
    const size_t count = json_array_size(axes);
    compared_axis compared[3] = {0};
    /* An edit changes slices across every axis. It was made across the one with the fewest. */
    size_t edited = 0;
    for (size_t i = 0; i < count; i++) {
        compared[i] = compare_axis(arena, json_array_get(axes, i), grid, &runs);
        edited = compared[i].changes.changed < compared[edited].changes.changed ? i : edited;
    }
    sf_voxel_set generated = sf_set_empty(entry->axis), fixed = generated;
    for (size_t i = 0; i < count; i++) {
        const compared_axis *across = &compared[i];
        generated = sf_set_union(arena, generated, on_slices(arena, now, across, GENERATED, false));
        fixed = sf_set_union(arena, fixed, on_slices(arena, now, across, DRAWN, i == edited));
    }
    entry->generated = sf_set_without(arena, generated, fixed);
    entry->drawn = sf_set_without(arena, now, entry->generated);
    *axis = compared[edited].axis;
    *changed = compared[edited].changed;
    return compared[edited].changes;
}

typedef struct {
    const sf_label_runs *label;
    const int64_t *corner;
    int axis;
    uint64_t *checksums;
} request;

static slicefill_status sum_slices(void *shared, size_t index, sf_worker *worker) {
    (void)index;
    const request *asked = shared;
    const sf_label_runs *label = asked->label;
    const sf_extent extent = sf_extent_of(label);
    /* A voxel at a negative index wraps round to one that no report holds, as it should. */
    for (sf_run *run = label->runs; run < label->runs + label->count; run++)
        for (int axis = 0; axis < 3; axis++)
            if (axis != asked->axis)
                run->at[axis] += (uint16_t)asked->corner[axis];
    const sf_profile profile = sf_profile_of(&worker->scratch, label, &extent, asked->axis);
    for (int slice = profile.first; slice < profile.end; slice++)
        asked->checksums[slice] = sf_profile_checksum(&profile, slice);
    return SLICEFILL_OK;
}

slicefill_status slicefill_slice_checksums(slicefill_context *context,
                                           const slicefill_volume *labels, int64_t label,
                                           const int64_t corner[3], int axis, uint64_t *checksums,
                                           slicefill_error *error) {
    if (!context)
        return SF_NO_MEMORY(error);
    SF_TRY(sf_volume_check(labels, "the labels", NULL, SLICEFILL_BAD_LABELS, error));
    if (axis < 0 || axis > 2)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the axis must be 0, 1 or 2, not %d", axis);
    memset(checksums, 0, (size_t)labels->size[axis] * sizeof *checksums);
    const sf_team team = sf_context_team(context);
    sf_runs runs;
    slicefill_status status = sf_runs_scan(team, labels, sf_fastest_axis(labels), &runs, error);
    request asked = {NULL, corner, axis, checksums};
    if (status == SLICEFILL_OK && runs.count && (asked.label = sf_runs_find(&runs, label)))
        status = sf_parallel_for(team, 1, sum_slices, &asked, error);
    sf_runs_free(&runs);
    return status;
}

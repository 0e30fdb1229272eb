#include "relations/structure.h"

#include "base/volume.h"
#include "plan/plan.h"

/* One patch for each of the structure's slices. */
static sf_patch *slice_up(sf_arena *arena, const sf_structure *own, const sf_label_runs *label) {
    const int axis = own->axis, u = sf_u_axis(axis), v = sf_v_axis(axis);
    const int64_t *corner = own->layer->corner;
    const int first = own->extent.low[axis] - (int)corner[axis];
    const int count = own->extent.high[axis] - own->extent.low[axis];
    size_t *ends = SF_ZEROED(arena, size_t, (size_t)count + 1);
    sf_strip *strips = NULL;
    for (int pass = 0; pass < 2; pass++) { /* the first counts, and the second places */
        for (const sf_run *run = label->runs; run < label->runs + label->count; run++) {
            const int last = sf_min(sf_run_end(label, run, axis) - first, count);
            for (int slice = sf_max(run->at[axis] - first, 0); slice < last; slice++)
                for (int row = run->at[v]; row < sf_run_end(label, run, v); row++) {
                    if (pass)
                        strips[ends[slice]++] =
                            (sf_strip){row + (int)corner[v], run->at[u] + (int)corner[u],
                                       sf_run_end(label, run, u) + (int)corner[u]};
                    else
                        ends[slice + 1]++;
                }
        }
        for (int slice = 0; !pass && slice < count; slice++)
            ends[slice + 1] += ends[slice];
        strips = pass ? strips : SF_NEW(arena, sf_strip, ends[count]);
    }
    sf_patch *patches = SF_NEW(arena, sf_patch, (size_t)count);
    for (int slice = 0; slice < count; slice++) {
        const size_t start = slice ? ends[slice - 1] : 0;
        patches[slice] = sf_patch_of(strips + start, ends[slice] - start);
    }
    return patches;
}

static void read_play(sf_structure *own, const slicefill_gap *gap) {
    for (int slice = gap->low + 1; gap->axis == own->axis && slice < gap->high; slice++) {
        sf_layer_slice *section = sf_slice_of(own, slice + (int)own->layer->corner[own->axis]);
        if (!section || (gap->verdict != SLICEFILL_GAP_FILL && !section->generated.count))
            continue;
        const float play =
            (float)(slice - gap->low) * (float)(gap->high - slice) / (float)(gap->high - gap->low);
        section->play = section->play ? sf_minf(section->play, play) : play;
    }
}

static void read_sections(sf_arena *arena, sf_structure *own, const sf_label_runs *whole,
                          const sf_label_runs *drawn) {
    const sf_patch *wholes = slice_up(arena, own, whole);
    const sf_patch *drawns = drawn ? slice_up(arena, own, drawn) : NULL;
    const int count = own->extent.high[own->axis] - own->extent.low[own->axis];
    own->sections = SF_ZEROED(arena, sf_layer_slice, (size_t)count);
    for (int i = 0; i < count; i++) {
        sf_layer_slice *section = &own->sections[i];
        section->whole = wholes[i];
        if (drawn)
            section->generated = sf_patch_minus(arena, wholes[i], drawns[i]);
        /* Another label may have been allowed to paint over some of what was drawn. */
        section->drawn = section->firm =
            drawn ? sf_patch_and(arena, drawns[i], wholes[i]) : wholes[i];
        own->is_filled |= section->generated.count > 0;
        own->is_sparse |= !wholes[i].count;
    }
}

void sf_structures_read(sf_arena *arena, const slicefill_layer *layer, const sf_runs *output,
                        int axis, sf_structure *structures) {
    const slicefill_plan *plan = layer->plan;
    size_t gap = 0;
    for (size_t i = 0; i < output->count; i++) {
        const sf_label_runs *whole = &output->labels[i];
        sf_structure *own = &structures[i];
        *own = (sf_structure){
            .layer = layer, .label = whole->value, .axis = axis, .extent = sf_extent_of(whole)};
        for (int n = 0; n < 3; n++) {
            own->extent.low[n] += (int)layer->corner[n];
            own->extent.high[n] += (int)layer->corner[n];
        }
        while (plan && gap < plan->gap_count && plan->gaps[gap].label < own->label)
            gap++;
        const bool has_gaps = plan && gap < plan->gap_count && plan->gaps[gap].label == own->label;
        read_sections(arena, own, whole, has_gaps ? sf_runs_find(&plan->runs, own->label) : NULL);
        for (; has_gaps && gap < plan->gap_count && plan->gaps[gap].label == own->label; gap++)
            read_play(own, &plan->gaps[gap]);
    }
}

/* The layer's output, or its image, indexed (u, v, slice) from the layer's own corner. */
typedef struct {
    slicefill_volume volume;
    int u, v, slice; /* of that corner, and of the slice within the layer */
} layer_slice;

static layer_slice slice_of(const sf_structure *own, const slicefill_volume *volume, int slice) {
    const int64_t *corner = own->layer->corner;
    return (layer_slice){sf_volume_across(volume, own->axis), (int)corner[sf_u_axis(own->axis)],
                         (int)corner[sf_v_axis(own->axis)], slice - (int)corner[own->axis]};
}

static void paint(const sf_structure *own, int slice, sf_patch patch, int64_t label) {
    const layer_slice at = slice_of(own, &own->layer->output, slice);
    for (const sf_strip *strip = patch.strips; strip < patch.strips + patch.count; strip++)
        sf_label_write(sf_voxel(&at.volume, strip->u0 - at.u, strip->v - at.v, at.slice),
                       at.volume.type, at.volume.stride[0], strip->u1 - strip->u0, label);
}

static float value_at(const layer_slice *at, int u, int v) {
    float value = 0;
    sf_volume_read_row(&at->volume, u - at->u, v - at->v, at->slice, 1, &value);
    return value;
}

static bool set_holds(sf_voxel_set set, int axis, const layer_slice *slice, int u, int v) {
    int64_t at[3];
    at[sf_u_axis(axis)] = u - slice->u;
    at[sf_v_axis(axis)] = v - slice->v;
    at[axis] = slice->slice;
    const int64_t place =
        at[set.axes[0]] + at[set.axes[1]] * SF_NEXT_ROW + at[set.axes[2]] * SF_NEXT_SLICE;
    return sf_set_meeting(set, place, place + 1).count;
}

/* What the user has corrected or erased is no room. */
static sf_patch room_in(sf_arena *arena, const sf_structure *own, int slice, sf_patch wanted) {
    const slicefill_layer *layer = own->layer;
    const double *range = layer->intensity_range;
    const sf_entry *earlier = layer->plan ? sf_refill_entry(layer->plan->refill, own->label) : NULL;
    const layer_slice output = slice_of(own, &layer->output, slice);
    const layer_slice image = range ? slice_of(own, layer->image, slice) : output;
    const sf_box box = {output.u, output.v, output.u + (int)output.volume.size[0],
                        output.v + (int)output.volume.size[1]};
    sf_strip *room = SF_NEW(arena, sf_strip, (size_t)sf_patch_area(wanted));
    size_t count = 0;
    for (const sf_strip *strip = wanted.strips; strip < wanted.strips + wanted.count; strip++)
        for (int u = strip->u0; u < strip->u1; u++) {
            if (!sf_box_holds(box, u, strip->v) || value_at(&output, u, strip->v) != 0 ||
                (earlier && set_holds(earlier->settled, own->axis, &output, u, strip->v)))
                continue;
            const float intensity = range ? value_at(&image, u, strip->v) : 0;
            if (!range || (intensity >= (float)range[0] && intensity <= (float)range[1]))
                room[count++] = (sf_strip){strip->v, u, u + 1};
        }
    return sf_patch_of(room, count);
}

void sf_structure_grow(sf_arena *arena, sf_structure *own, int slice, sf_patch wanted) {
    sf_layer_slice *section = sf_slice_of(own, slice);
    const sf_patch gained =
        room_in(arena, own, slice, sf_patch_minus(arena, wanted, section->whole));
    paint(own, slice, gained, own->label);
    section->whole = sf_patch_or(arena, section->whole, gained);
}

bool sf_structure_take_away(sf_arena *arena, sf_structure *own, int slice, sf_patch unwanted) {
    sf_layer_slice *section = sf_slice_of(own, slice);
    const sf_arena_mark mark = arena->top;
    const sf_patch lost =
        sf_patch_minus(arena, sf_patch_and(arena, unwanted, section->whole), section->firm);
    if (!lost.count) {
        arena->top = mark;
        return false;
    }
    paint(own, slice, lost, 0);
    section->whole = sf_patch_minus(arena, section->whole, lost);
    return true;
}

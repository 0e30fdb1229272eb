#include "record/voxel_set.h"

#include "base/volume.h"
#include "shapes/regions.h"

#include <stdlib.h>
#include <string.h>

static const int64_t steps[3] = {1, SF_NEXT_ROW, SF_NEXT_SLICE};

sf_voxel_set sf_set_empty(int axis) {
    return (sf_voxel_set){.axes = {sf_u_axis(axis), sf_v_axis(axis), axis}};
}

static sf_voxel_set with_room(sf_arena *arena, sf_voxel_set like, size_t spans) {
    like.spans = SF_NEW(arena, sf_voxel_span, spans + 1);
    like.count = 0;
    return like;
}

static void append(sf_voxel_set *set, int64_t start, int64_t end) {
    if (set->count && set->spans[set->count - 1].end == start)
        set->spans[set->count - 1].end = end;
    else
        set->spans[set->count++] = (sf_voxel_span){start, end};
}

static int64_t place_of(const int axes[3], const int64_t at[3]) {
    return at[axes[0]] + at[axes[1]] * SF_NEXT_ROW + at[axes[2]] * SF_NEXT_SLICE;
}

static void locate(const int axes[3], int64_t place, int64_t at[3]) {
    at[axes[0]] = sf_place_u(place);
    at[axes[1]] = sf_place_v(place);
    at[axes[2]] = sf_place_slice(place);
}

static int rising(const void *a, const void *b) {
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* Items that start with a place. */
static void sort(void *items, size_t count, size_t size) {
    for (size_t i = 1; i < count; i++)
        if (rising((char *)items + (i - 1) * size, (char *)items + i * size) > 0) {
            qsort(items, count, size, rising);
            return;
        }
}

/* Bit 2 * in_a + in_b of `kept` says whether such a voxel is in the result. */
static sf_voxel_set combine(sf_arena *arena, sf_voxel_set a, sf_voxel_set b, unsigned kept) {
    sf_voxel_set result = with_room(arena, a, a.count + b.count);
    int64_t last = 0;
    for (size_t i = 0, j = 0; i < 2 * a.count || j < 2 * b.count;) {
        const int64_t next_a = i == 2 * a.count ? INT64_MAX
                               : i % 2          ? a.spans[i / 2].end
                                                : a.spans[i / 2].start;
        const int64_t next_b = j == 2 * b.count ? INT64_MAX
                               : j % 2          ? b.spans[j / 2].end
                                                : b.spans[j / 2].start;
        const int64_t next = next_a < next_b ? next_a : next_b;
        if (kept >> (i % 2 * 2 + j % 2) & 1)
            append(&result, last, next);
        i += next_a == next;
        j += next_b == next;
        last = next;
    }
    return result;
}

sf_voxel_set sf_set_union(sf_arena *arena, sf_voxel_set a, sf_voxel_set b) {
    return b.count ? combine(arena, a, b, 2 | 4 | 8) : a;
}

sf_voxel_set sf_set_common(sf_arena *arena, sf_voxel_set a, sf_voxel_set b) {
    return b.count ? combine(arena, a, b, 8) : b;
}

sf_voxel_set sf_set_without(sf_arena *arena, sf_voxel_set a, sf_voxel_set b) {
    return b.count ? combine(arena, a, b, 4) : a;
}

sf_voxel_set sf_set_difference(sf_arena *arena, sf_voxel_set a, sf_voxel_set b) {
    return combine(arena, a, b, 2 | 4);
}

bool sf_set_equals(sf_voxel_set a, sf_voxel_set b) {
    return a.count == b.count && (!a.count || !memcmp(a.spans, b.spans, a.count * sizeof *a.spans));
}

sf_voxel_set sf_set_shifted(sf_arena *arena, sf_voxel_set set, int64_t step) {
    sf_voxel_set moved = with_room(arena, set, set.count);
    for (size_t i = 0; i < set.count; i++)
        append(&moved, set.spans[i].start + step, set.spans[i].end + step);
    return moved;
}

/* Spans along another axis start and end where the set differs from itself, moved along it. */
sf_voxel_set sf_set_ordered_like(sf_arena *arena, sf_voxel_set set, sf_voxel_set order) {
    if (!memcmp(set.axes, order.axes, sizeof set.axes))
        return set;
    int64_t at[3];
    if (set.axes[0] == order.axes[0]) {
        sf_voxel_set result = with_room(arena, order, set.count);
        for (const sf_voxel_span *span = set.spans; result.count < set.count; span++) {
            locate(set.axes, span->start, at);
            const int64_t start = place_of(order.axes, at);
            result.spans[result.count++] = (sf_voxel_span){start, start + span->end - span->start};
        }
        sort(result.spans, result.count, sizeof *result.spans);
        return result;
    }
    const int64_t step = steps[set.axes[1] == order.axes[0] ? 1 : 2];
    const sf_voxel_set faces = sf_set_difference(arena, set, sf_set_shifted(arena, set, step));
    int64_t *ends = SF_NEW(arena, int64_t, (size_t)sf_set_voxels(faces) + 1);
    size_t count = 0;
    for (size_t i = 0; i < faces.count; i++)
        for (int64_t place = faces.spans[i].start; place < faces.spans[i].end; place++) {
            locate(set.axes, place, at);
            ends[count++] = place_of(order.axes, at);
        }
    sort(ends, count, sizeof *ends);
    sf_voxel_set result = with_room(arena, order, count / 2);
    for (size_t i = 0; i + 1 < count; i += 2)
        append(&result, ends[i], ends[i + 1]);
    return result;
}

sf_voxel_set sf_set_across(sf_arena *arena, sf_voxel_set set, int axis) {
    return sf_set_ordered_like(arena, set, sf_set_empty(axis));
}

static sf_voxel_set scan_order(int along) {
    return (sf_voxel_set){.axes = {along, sf_u_axis(along), sf_v_axis(along)}};
}

sf_voxel_set sf_set_of_runs(sf_arena *arena, const sf_label_runs *label, int axis) {
    sf_voxel_set set = with_room(arena, scan_order(label->along), label->count);
    for (size_t i = 0; i < label->count; i++) {
        const sf_run *run = &label->runs[i];
        const int64_t start = place_of(set.axes, (int64_t[]){run->at[0], run->at[1], run->at[2]});
        append(&set, start, start + run->length);
    }
    return sf_set_across(arena, set, axis);
}

sf_label_runs sf_set_to_runs(sf_arena *arena, sf_voxel_set set, int along) {
    set = sf_set_ordered_like(arena, set, scan_order(along));
    sf_run *runs = SF_NEW(arena, sf_run, set.count + 1);
    for (size_t i = 0; i < set.count; i++) {
        int64_t at[3];
        locate(set.axes, set.spans[i].start, at);
        runs[i] = (sf_run){{(uint16_t)at[0], (uint16_t)at[1], (uint16_t)at[2]},
                           (uint16_t)(set.spans[i].end - set.spans[i].start)};
    }
    return (sf_label_runs){.along = along, .runs = runs, .count = set.count};
}

sf_voxel_set sf_set_mapped(sf_arena *arena, sf_voxel_set set, const slicefill_grid_map *map,
                           const int64_t size[3], int axis) {
    sf_voxel_set result = with_room(arena, set, set.count);
    for (int i = 0; i < 3; i++)
        result.axes[i] = map->axis[set.axes[i]];
    const int along = result.axes[0];
    for (size_t i = 0; i < set.count; i++) {
        const int64_t length = set.spans[i].end - set.spans[i].start;
        int64_t from[3], to[3];
        bool is_inside = true;
        locate(set.axes, set.spans[i].start, from);
        for (int own = 0; own < 3; own++) {
            const int other = map->axis[own];
            to[other] = map->first[own] + map->step[own] * from[own];
            is_inside &= other == along || (to[other] >= 0 && to[other] < size[other]);
        }
        const int64_t low = map->step[set.axes[0]] > 0 ? to[along] : to[along] - length + 1;
        const int64_t high = low + length < size[along] ? low + length : size[along];
        to[along] = low > 0 ? low : 0;
        if (is_inside && to[along] < high) {
            const int64_t start = place_of(result.axes, to);
            result.spans[result.count++] = (sf_voxel_span){start, start + high - to[along]};
        }
    }
    sort(result.spans, result.count, sizeof *result.spans);
    return sf_set_across(arena, result, axis);
}

int64_t sf_set_voxels(sf_voxel_set set) {
    int64_t voxels = 0;
    for (size_t i = 0; i < set.count; i++)
        voxels += set.spans[i].end - set.spans[i].start;
    return voxels;
}

sf_extent sf_set_extent(sf_voxel_set set) {
    sf_extent extent = {.voxels = sf_set_voxels(set)};
    for (size_t i = 0; i < set.count; i++) {
        int64_t low[3], high[3];
        locate(set.axes, set.spans[i].start, low);
        locate(set.axes, set.spans[i].end - 1, high);
        for (int axis = 0; axis < 3; axis++) {
            extent.low[axis] = i ? sf_min(extent.low[axis], (int)low[axis]) : (int)low[axis];
            extent.high[axis] = sf_max(extent.high[axis], (int)high[axis] + 1);
        }
    }
    return extent;
}

static size_t first_from(sf_voxel_set set, int64_t place) {
    size_t low = 0;
    for (size_t high = set.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (set.spans[middle].start < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

sf_voxel_set sf_set_meeting(sf_voxel_set set, int64_t start, int64_t end) {
    size_t first = first_from(set, start);
    first -= first && set.spans[first - 1].end > start;
    set.count = first_from(set, end) - first;
    set.spans = set.count ? set.spans + first : NULL;
    return set;
}

sf_voxel_set sf_set_slice(sf_voxel_set set, int slice) {
    return sf_set_meeting(set, slice * SF_NEXT_SLICE, (slice + 1) * SF_NEXT_SLICE);
}

bool sf_set_next_stacked(sf_voxel_set set, sf_span_pairs *pair) {
    while ((size_t)pair->next_above < set.count) {
        const sf_voxel_span below = set.spans[pair->below = pair->next_below];
        const sf_voxel_span above = set.spans[pair->above = pair->next_above];
        if (below.end + SF_NEXT_SLICE <= above.end)
            pair->next_below++;
        else
            pair->next_above++;
        if (below.start + SF_NEXT_SLICE < above.end && above.start < below.end + SF_NEXT_SLICE)
            return true;
    }
    return false;
}

void sf_set_paint(sf_voxel_set set, const slicefill_volume *volume, int64_t label) {
    for (size_t i = 0; i < set.count; i++) {
        int64_t at[3];
        locate(set.axes, set.spans[i].start, at);
        sf_label_write(sf_voxel(volume, at[0], at[1], at[2]), volume->type,
                       volume->stride[set.axes[0]], (int)(set.spans[i].end - set.spans[i].start),
                       label);
    }
}

int64_t sf_set_count_labelled(sf_voxel_set set, const slicefill_volume *volume) {
    int64_t count = 0, at[3], label;
    for (size_t i = 0; i < set.count; i++)
        for (int64_t place = set.spans[i].start; place < set.spans[i].end; place++) {
            locate(set.axes, place, at);
            if (place >= 0 && at[0] < volume->size[0] && at[1] < volume->size[1] &&
                at[2] < volume->size[2] &&
                slicefill_label_read(sf_voxel(volume, at[0], at[1], at[2]), volume->type, &label))
                count += label != 0;
        }
    return count;
}

sf_set_regions sf_set_regions_find(sf_arena *arena, sf_voxel_set set, bool joins_corners) {
    int *parents = sf_sets_create(arena, (int)set.count + 1);
    for (size_t i = 0, above = 0; i < set.count; i++) {
        const int64_t start = set.spans[i].start - SF_NEXT_ROW - joins_corners;
        const int64_t end = set.spans[i].end - SF_NEXT_ROW + joins_corners;
        while (set.spans[above].end <= start)
            above++;
        for (size_t j = above; set.spans[j].start < end; j++)
            sf_sets_join(parents, (int)i, (int)j);
    }
    for (size_t i = 0; i < set.count; i++)
        parents[i] = sf_sets_root(parents, (int)i);
    return (sf_set_regions){set, parents, SF_ZEROED(arena, uint8_t, set.count + 1)};
}

void sf_set_regions_mark(sf_set_regions regions, sf_voxel_set other, uint8_t mark) {
    for (size_t i = 0, j = 0; i < regions.set.count && j < other.count;) {
        const sf_voxel_span *own = &regions.set.spans[i], *theirs = &other.spans[j];
        if (own->start < theirs->end && theirs->start < own->end)
            regions.marks[regions.of_span[i]] |= mark;
        if (own->end <= theirs->end)
            i++;
        else
            j++;
    }
}

sf_voxel_set sf_set_regions_pick(sf_arena *arena, sf_set_regions regions, uint8_t with,
                                 uint8_t without) {
    sf_voxel_set picked = with_room(arena, regions.set, regions.set.count);
    for (size_t i = 0; i < regions.set.count; i++)
        if ((regions.marks[regions.of_span[i]] & (with | without)) == with)
            picked.spans[picked.count++] = regions.set.spans[i];
    return picked;
}

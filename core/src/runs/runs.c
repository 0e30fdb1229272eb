#include "runs/runs.h"

#include "base/numeric.h"
#include "base/status.h"
#include "base/volume.h"
#include "runs/run_scan.h"

#include <stdlib.h>

int sf_fastest_axis(const slicefill_volume *volume) {
    int fastest = 0;
    for (int axis = 1; axis < 3; axis++)
        if (volume->size[fastest] == 1 ||
            (volume->size[axis] > 1 &&
             llabs(volume->stride[axis]) < llabs(volume->stride[fastest])))
            fastest = axis;
    return fastest;
}

static SF_VECTORISED(int, count_different_bytes, (const char *a, const char *b, size_t count),
                     (a, b, count)) {
    int different = 0;
    for (size_t i = 0; i < count; i++)
        different += a[i] != b[i];
    return different;
}

int sf_best_run_axis(const slicefill_volume *labels) {
    const int fastest = sf_fastest_axis(labels);
    const slicefill_volume rows = sf_volume_across(labels, fastest);
    const size_t voxel = slicefill_type_size(rows.type), bytes = voxel * (size_t)(rows.size[2] - 1);
    if (rows.stride[2] != (int64_t)voxel)
        return fastest;
    const int next = llabs(rows.stride[1]) < llabs(rows.stride[0]);
    const int64_t pairs = rows.size[next] - 1, count = pairs * rows.size[!next], samples = 256;
    int64_t changes_along = 0, changes_across = 0;
    for (int64_t i = 0; i < count; i += (count / samples + 16) | 1) {
        const char *row = (const char *)rows.data + i % pairs * rows.stride[next] +
                          i / pairs * rows.stride[!next];
        changes_along += count_different_bytes(row, row + voxel, bytes);
        changes_across += count_different_bytes(row, row + rows.stride[next], bytes);
    }
    if (changes_along <= 3 * changes_across)
        return fastest;
    return next ? sf_v_axis(fastest) : sf_u_axis(fastest);
}

/* An open-addressed table of the labels met so far. */
typedef struct {
    sf_label_runs *slots;
    int bits;
} label_table;

static sf_label_runs *slot_of(label_table tally, int64_t value) {
    size_t index = (size_t)((uint64_t)value * 0x9E3779B97F4A7C15u >> (64 - tally.bits));
    while (tally.slots[index].value && tally.slots[index].value != value)
        index = (index + 1) & (((size_t)1 << tally.bits) - 1);
    return &tally.slots[index];
}

static bool grow(label_table *old) {
    label_table grown = {calloc((size_t)4 << old->bits, sizeof *grown.slots), old->bits + 2};
    if (!grown.slots)
        return false;
    for (size_t i = 0; old->slots && i < (size_t)1 << old->bits; i++)
        if (old->slots[i].value)
            *slot_of(grown, old->slots[i].value) = old->slots[i];
    free(old->slots);
    *old = grown;
    return true;
}

static int by_value(const void *a, const void *b) {
    int64_t x = ((const sf_label_runs *)a)->value, y = ((const sf_label_runs *)b)->value;
    return (x > y) - (x < y);
}

static slicefill_status group_by_label(const sf_run_lists *found, int along, label_table *tally,
                                       sf_runs *runs, slicefill_error *error) {
    if (!grow(tally))
        return SF_NO_MEMORY(error);
    for (const sf_run_list *part = found->lists; part < found->lists + found->count; part++)
        for (size_t i = 0; i < part->count; i++) {
            sf_label_runs *label = slot_of(*tally, part->runs[i].label);
            label->value = part->runs[i].label;
            runs->run_count++;
            if (label->count++)
                continue;
            if (++runs->count > SLICEFILL_MAX_LABELS)
                return SF_FAIL(error, SLICEFILL_BAD_LABELS, "there are more than %d labels",
                               SLICEFILL_MAX_LABELS);
            if (runs->count >> (tally->bits - 1) && !grow(tally))
                return SF_NO_MEMORY(error);
        }
    runs->labels = malloc((runs->count + 1) * sizeof *runs->labels);
    sf_run *next = runs->storage = malloc((runs->run_count + 1) * sizeof *runs->storage);
    if (!runs->labels || !runs->storage)
        return SF_NO_MEMORY(error);
    for (size_t i = 0, count = 0; i < (size_t)1 << tally->bits; i++) {
        sf_label_runs *label = &tally->slots[i];
        if (label->value) {
            runs->labels[count++] = (sf_label_runs){label->value, along, next, label->count};
            label->runs = next;
            next += label->count;
        }
    }
    for (const sf_run_list *part = found->lists; part < found->lists + found->count; part++)
        for (size_t i = 0; i < part->count; i++)
            *slot_of(*tally, part->runs[i].label)->runs++ = part->runs[i].run;
    qsort(runs->labels, runs->count, sizeof *runs->labels, by_value);
    return SLICEFILL_OK;
}

slicefill_status sf_runs_scan(sf_team team, const slicefill_volume *volume, int along,
                              sf_runs *runs, slicefill_error *error) {
    *runs = (sf_runs){0};
    sf_run_lists found;
    label_table tally = {NULL, 4};
    slicefill_status status = sf_run_lists_find(team, volume, along, &found, error);
    if (status == SLICEFILL_OK)
        status = group_by_label(&found, along, &tally, runs, error);
    free(tally.slots);
    for (int i = 0; i < found.count; i++)
        free(found.lists[i].runs);
    return status;
}

void sf_runs_free(sf_runs *runs) {
    free(runs->labels);
    free(runs->storage);
}

const sf_label_runs *sf_runs_find(const sf_runs *runs, int64_t value) {
    return bsearch(&(sf_label_runs){.value = value}, runs->labels, runs->count,
                   sizeof *runs->labels, by_value);
}

#include "plan/runs.h"

#include "base/numeric.h"
#include "base/status.h"
#include "base/volume.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PARTS = 64, BLOCK_BYTES = 32 };

typedef struct {
    sf_run run;
    int64_t label;
} found_run;

typedef struct {
    found_run *runs;
    size_t count, capacity;
} run_list;

typedef struct {
    slicefill_volume volume; /* indexed (middle, outer, along) */
    int along, part_count;
    int fastest; /* the index in `volume` of the axis that runs fastest in memory */
    run_list parts[MAX_PARTS];
} scan_state;

int sf_fastest_axis(const slicefill_volume *volume) {
    int fastest = 0;
    for (int axis = 1; axis < 3; axis++)
        if (volume->size[fastest] == 1 ||
            (volume->size[axis] > 1 &&
             llabs(volume->stride[axis]) < llabs(volume->stride[fastest])))
            fastest = axis;
    return fastest;
}

SF_VECTORISED static int count_different_bytes(const char *a, const char *b, size_t count) {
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

/* The first voxel from `start` on that differs from the one before it, or `count`. */
static inline int next_change(const char *row, int64_t stride, size_t voxel, int start, int count) {
    const int block = (int)(BLOCK_BYTES / voxel);
    if (stride == (int64_t)voxel)
        for (; start + block <= count; start += block) {
            uint64_t here[BLOCK_BYTES / 8], before[BLOCK_BYTES / 8], different = 0;
            memcpy(here, row + start * stride, BLOCK_BYTES);
            memcpy(before, row + (start - 1) * stride, BLOCK_BYTES);
            for (int word = 0; word < BLOCK_BYTES / 8; word++)
                different |= here[word] ^ before[word];
            if (different)
                break;
        }
    while (start < count && !memcmp(row + start * stride, row + (start - 1) * stride, voxel))
        start++;
    return start;
}

/* The first byte from `at` on in which two rows differ, or `count`. */
static inline size_t next_difference(const char *a, const char *b, size_t at, size_t count) {
    while (at + 8 <= count && !memcmp(a + at, b + at, 8))
        at += 8;
    while (at < count && a[at] == b[at])
        at++;
    return at;
}

static bool append(run_list *part, found_run run) {
    if (part->count == part->capacity) {
        size_t capacity = part->capacity ? 2 * part->capacity : 256;
        found_run *grown = realloc(part->runs, capacity * sizeof *grown);
        if (!grown)
            return false;
        part->runs = grown;
        part->capacity = capacity;
    }
    part->runs[part->count++] = run;
    return true;
}

/* Adds the run from `start` up to `end` of one line, unless it is background. */
static slicefill_status add_run(const scan_state *scan, const int line[2], int start, int end,
                                run_list *part, slicefill_error *error) {
    found_run found = {.run.length = (uint16_t)(end - start)};
    uint16_t *at = found.run.at;
    at[scan->along] = (uint16_t)start;
    at[sf_u_axis(scan->along)] = (uint16_t)line[0];
    at[sf_v_axis(scan->along)] = (uint16_t)line[1];
    if (!slicefill_label_read(sf_voxel(&scan->volume, line[0], line[1], start), scan->volume.type,
                              &found.label)) {
        float value = 0;
        sf_volume_read_row(&scan->volume, line[0], line[1], start, 1, &value);
        return SF_FAIL(error, SLICEFILL_BAD_LABELS,
                       "labels must be whole numbers below 2^63, but one voxel is %g", value);
    }
    return !found.label || append(part, found) ? SLICEFILL_OK : SF_NO_MEMORY(error);
}

static slicefill_status scan_line(const scan_state *scan, const int line[2], size_t voxel,
                                  run_list *part, slicefill_error *error) {
    const char *row = sf_voxel(&scan->volume, line[0], line[1], 0);
    const int64_t stride = scan->volume.stride[2];
    const int count = (int)scan->volume.size[2];
    if (stride == (int64_t)voxel && !row[0] && !memcmp(row, row + 1, (size_t)count * voxel - 1))
        return SLICEFILL_OK;
    for (int start = 0, end = 0; start < count; start = end) {
        /* Constant sizes let each comparison compile to one instruction. */
        end = voxel == 1   ? next_change(row, stride, 1, start + 1, count)
              : voxel == 2 ? next_change(row, stride, 2, start + 1, count)
              : voxel == 4 ? next_change(row, stride, 4, start + 1, count)
                           : next_change(row, stride, 8, start + 1, count);
        if (voxel > 1 || row[start * stride])
            SF_TRY(add_run(scan, line, start, end, part, error));
    }
    return SLICEFILL_OK;
}

/* Follows all lines of a layer at once, since they lie side by side in memory. */
static slicefill_status scan_abreast(const scan_state *scan, int layer, size_t voxel, int *starts,
                                     run_list *part, slicefill_error *error) {
    const int fastest = scan->fastest, length = (int)scan->volume.size[2];
    const size_t count = (size_t)scan->volume.size[fastest], bytes = count * voxel;
    const int voxel_bits = voxel == 8 ? 3 : (int)voxel / 2;
    int line[2] = {layer, layer};
    const char *row = (const char *)scan->volume.data + layer * scan->volume.stride[!fastest];
    memset(starts, 0, count * sizeof *starts);
    for (int end = 1; end < length; end++, row += scan->volume.stride[2]) {
        const char *next = row + scan->volume.stride[2];
        if (!memcmp(row, next, bytes))
            continue;
        for (size_t at = 0; (at = next_difference(row, next, at, bytes)) < bytes;) {
            const int i = line[fastest] = (int)(at >> voxel_bits);
            SF_TRY(add_run(scan, line, starts[i], end, part, error));
            starts[i] = end;
            at = (size_t)(i + 1) * voxel;
        }
    }
    const bool ends_empty = !row[0] && !memcmp(row, row + 1, bytes - 1);
    for (line[fastest] = 0; !ends_empty && (size_t)line[fastest] < count; line[fastest]++)
        SF_TRY(add_run(scan, line, starts[line[fastest]], length, part, error));
    return SLICEFILL_OK;
}

static bool is_abreast(const scan_state *scan) {
    return scan->fastest < 2 &&
           scan->volume.stride[scan->fastest] == (int64_t)slicefill_type_size(scan->volume.type);
}

static slicefill_status scan_part(void *shared, size_t index, sf_worker *worker) {
    scan_state *scan = shared;
    const size_t voxel = slicefill_type_size(scan->volume.type);
    const bool abreast = is_abreast(scan);
    const int depth = (int)scan->volume.size[abreast ? !scan->fastest : 1];
    const int end = depth * ((int)index + 1) / scan->part_count;
    int *starts =
        abreast ? SF_NEW(&worker->scratch, int, (size_t)scan->volume.size[scan->fastest]) : NULL;
    run_list found = {0}; /* not in place: neighbouring parts share a cache line */
    slicefill_status status = SLICEFILL_OK;
    for (int layer = depth * (int)index / scan->part_count; layer < end && !status; layer++) {
        if (abreast)
            status = scan_abreast(scan, layer, voxel, starts, &found, &worker->error);
        for (int middle = 0; !abreast && middle < scan->volume.size[0] && !status; middle++)
            status = scan_line(scan, (int[]){middle, layer}, voxel, &found, &worker->error);
    }
    scan->parts[index] = found;
    return status;
}

/* Joins the parts into one, in the order of one coordinate; ties keep theirs. */
static bool sort_by(scan_state *scan, int axis, size_t size) {
    size_t *places = calloc(size + 1, sizeof *places), total = 0;
    for (const run_list *part = scan->parts; part < scan->parts + scan->part_count; part++)
        total += part->count;
    found_run *sorted = malloc((total + 1) * sizeof *sorted);
    if (!places || !sorted) {
        free(places);
        free(sorted);
        return false;
    }
    for (const run_list *part = scan->parts; part < scan->parts + scan->part_count; part++)
        for (size_t i = 0; i < part->count; i++)
            places[part->runs[i].run.at[axis] + 1]++;
    for (size_t i = 1; i < size; i++)
        places[i] += places[i - 1];
    for (const run_list *part = scan->parts; part < scan->parts + scan->part_count; part++) {
        for (size_t i = 0; i < part->count; i++)
            sorted[places[part->runs[i].run.at[axis]]++] = part->runs[i];
        free(part->runs);
    }
    free(places);
    scan->parts[0] = (run_list){sorted, total, total};
    scan->part_count = 1;
    return true;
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

static slicefill_status group_by_label(const scan_state *scan, label_table *tally, sf_runs *runs,
                                       slicefill_error *error) {
    if (!grow(tally))
        return SF_NO_MEMORY(error);
    for (const run_list *part = scan->parts; part < scan->parts + scan->part_count; part++)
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
            runs->labels[count++] = (sf_label_runs){label->value, scan->along, next, label->count};
            label->runs = next;
            next += label->count;
        }
    }
    for (const run_list *part = scan->parts; part < scan->parts + scan->part_count; part++)
        for (size_t i = 0; i < part->count; i++)
            *slot_of(*tally, part->runs[i].label)->runs++ = part->runs[i].run;
    qsort(runs->labels, runs->count, sizeof *runs->labels, by_value);
    return SLICEFILL_OK;
}

slicefill_status sf_runs_scan(sf_team team, const slicefill_volume *volume, int along,
                              sf_runs *runs, slicefill_error *error) {
    *runs = (sf_runs){0};
    scan_state scan = {.volume = sf_volume_across(volume, along), .along = along};
    const int fastest = sf_fastest_axis(volume);
    scan.fastest = fastest == along ? 2 : fastest == sf_v_axis(along);
    team = sf_team_for(team, sf_volume_voxels(volume) / 8);
    scan.part_count = team.count == 1 ? 1 : sf_min(8 * team.count, MAX_PARTS);
    slicefill_status status =
        sf_parallel_for(team, (size_t)scan.part_count, scan_part, &scan, error);
    if (status == SLICEFILL_OK && is_abreast(&scan) &&
        !(sort_by(&scan, sf_u_axis(along), (size_t)scan.volume.size[0]) &&
          sort_by(&scan, sf_v_axis(along), (size_t)scan.volume.size[1])))
        status = SF_NO_MEMORY(error);
    label_table tally = {NULL, 4};
    if (status == SLICEFILL_OK)
        status = group_by_label(&scan, &tally, runs, error);
    free(tally.slots);
    for (int i = 0; i < scan.part_count; i++)
        free(scan.parts[i].runs);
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

#include "runs/run_scan.h"

#include "base/numeric.h"
#include "base/status.h"
#include "base/volume.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 32 };

typedef struct {
    slicefill_volume volume; /* indexed (middle, outer, along) */
    int along;
    int fastest; /* the index in `volume` of the axis that runs fastest in memory */
    sf_run_lists *found;
} scan_state;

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

static bool append(sf_run_list *part, sf_found_run run) {
    if (part->count == part->capacity) {
        size_t capacity = part->capacity ? 2 * part->capacity : 256;
        sf_found_run *grown = realloc(part->runs, capacity * sizeof *grown);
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
                                sf_run_list *part, slicefill_error *error) {
    sf_found_run found = {.run.length = (uint16_t)(end - start)};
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
                                  sf_run_list *part, slicefill_error *error) {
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
                                     sf_run_list *part, slicefill_error *error) {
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
    const int end = depth * ((int)index + 1) / scan->found->count;
    int *starts =
        abreast ? SF_NEW(&worker->scratch, int, (size_t)scan->volume.size[scan->fastest]) : NULL;
    sf_run_list found = {0}; /* not in place: neighbouring parts share a cache line */
    slicefill_status status = SLICEFILL_OK;
    for (int layer = depth * (int)index / scan->found->count; layer < end && !status; layer++) {
        if (abreast)
            status = scan_abreast(scan, layer, voxel, starts, &found, &worker->error);
        for (int middle = 0; !abreast && middle < scan->volume.size[0] && !status; middle++)
            status = scan_line(scan, (int[]){middle, layer}, voxel, &found, &worker->error);
    }
    scan->found->lists[index] = found;
    return status;
}

/* Joins the parts into one, in the order of one coordinate; ties keep theirs. */
static bool sort_by(scan_state *scan, int axis, size_t size) {
    size_t *places = calloc(size + 1, sizeof *places), total = 0;
    for (const sf_run_list *part = scan->found->lists;
         part < scan->found->lists + scan->found->count; part++)
        total += part->count;
    sf_found_run *sorted = malloc((total + 1) * sizeof *sorted);
    if (!places || !sorted) {
        free(places);
        free(sorted);
        return false;
    }
    for (const sf_run_list *part = scan->found->lists;
         part < scan->found->lists + scan->found->count; part++)
        for (size_t i = 0; i < part->count; i++)
            places[part->runs[i].run.at[axis] + 1]++;
    for (size_t i = 1; i < size; i++)
        places[i] += places[i - 1];
    for (const sf_run_list *part = scan->found->lists;
         part < scan->found->lists + scan->found->count; part++) {
        for (size_t i = 0; i < part->count; i++)
            sorted[places[part->runs[i].run.at[axis]]++] = part->runs[i];
        free(part->runs);
    }
    free(places);
    scan->found->lists[0] = (sf_run_list){sorted, total, total};
    scan->found->count = 1;
    return true;
}

slicefill_status sf_run_lists_find(sf_team team, const slicefill_volume *volume, int along,
                                   sf_run_lists *found, slicefill_error *error) {
    const int fastest = sf_fastest_axis(volume);
    scan_state scan = {sf_volume_across(volume, along), along,
                       fastest == along ? 2 : fastest == sf_v_axis(along), found};
    team = sf_team_for(team, sf_volume_voxels(volume) / 8);
    *found =
        (sf_run_lists){.count = team.count == 1 ? 1 : sf_min(8 * team.count, SF_MAX_RUN_LISTS)};
    SF_TRY(sf_parallel_for(team, (size_t)found->count, scan_part, &scan, error));
    if (is_abreast(&scan) && !(sort_by(&scan, sf_u_axis(along), (size_t)scan.volume.size[0]) &&
                               sort_by(&scan, sf_v_axis(along), (size_t)scan.volume.size[1])))
        return SF_NO_MEMORY(error);
    return SLICEFILL_OK;
}

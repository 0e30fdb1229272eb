#include "runs/measure.h"

#include "base/numeric.h"
#include "base/volume.h"

sf_extent sf_extent_of(const sf_label_runs *label) {
    sf_extent extent = {0};
    for (size_t i = 0; i < label->count; i++) {
        const sf_run *run = &label->runs[i];
        extent.voxels += run->length;
        for (int axis = 0; axis < 3; axis++) {
            extent.low[axis] = i ? sf_min(extent.low[axis], run->at[axis]) : run->at[axis];
            extent.high[axis] = sf_max(extent.high[axis], sf_run_end(label, run, axis));
        }
    }
    return extent;
}

static uint64_t scramble(int coordinate, uint64_t salt) {
    uint64_t bits = ((uint64_t)coordinate + salt) * 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9u;
    return bits ^ bits >> 32;
}

/* A slice's checksum is the sum over its pixels of f(u) g(v). Each factor is a difference of
 * successive scrambled values, so the sum along a run takes one subtraction. */
static uint64_t factor(const sf_label_runs *label, const sf_run *run, int axis, uint64_t salt) {
    return scramble(sf_run_end(label, run, axis), salt) - scramble(run->at[axis], salt);
}

sf_profile sf_profile_of(sf_arena *arena, const sf_label_runs *label, const sf_extent *extent,
                         int axis) {
    const int first = extent->low[axis], count = extent->high[axis] - first;
    int64_t *area = SF_ZEROED(arena, int64_t, (size_t)count + 1);
    uint64_t *checksum = SF_ZEROED(arena, uint64_t, (size_t)count + 1);
    for (const sf_run *run = label->runs; run < label->runs + label->count; run++) {
        int from = run->at[axis] - first, to = sf_run_end(label, run, axis) - first;
        int pixels = axis == label->along ? 1 : run->length;
        uint64_t sum = factor(label, run, sf_u_axis(axis), 1u << 16) *
                       factor(label, run, sf_v_axis(axis), 1u << 17);
        area[from] += pixels;
        area[to] -= pixels;
        checksum[from] += sum;
        checksum[to] -= sum;
    }
    for (int i = 1; i < count; i++) {
        area[i] += area[i - 1];
        checksum[i] += checksum[i - 1];
    }
    return (sf_profile){first, first + count, area, checksum};
}

/* Rises in scan order, by one from voxel to voxel of a run. */
static int64_t scan_position(const uint16_t at[3], int along) {
    return (int64_t)at[sf_v_axis(along)] << 32 | (int64_t)at[sf_u_axis(along)] << 16 | at[along];
}

static int64_t shared_after_move(const sf_label_runs *a, const sf_label_runs *b, int64_t move) {
    int64_t shared = 0;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        int64_t start_a = scan_position(a->runs[i].at, a->along) + move;
        int64_t start_b = scan_position(b->runs[j].at, a->along);
        int64_t end_a = start_a + a->runs[i].length, end_b = start_b + b->runs[j].length;
        int64_t both = (end_a < end_b ? end_a : end_b) - (start_a > start_b ? start_a : start_b);
        shared += both > 0 ? both : 0;
        i += end_a <= end_b;
        j += end_b <= end_a;
    }
    return shared;
}

int64_t sf_shared_voxels(const sf_label_runs *a, const sf_label_runs *b) {
    return shared_after_move(a, b, 0);
}

int64_t sf_neighbour_pairs(const sf_label_runs *label, int axis) {
    const uint16_t step[3] = {axis == 0, axis == 1, axis == 2};
    return shared_after_move(label, label, scan_position(step, label->along));
}

#include "ducts/scan.h"

#include "base/status.h"
#include "base/volume.h"
#include "ducts/zoom.h"

#include <float.h>
#include <stdlib.h>

enum { DARKEST_AIR = -1100, BRIGHTEST_AIR = -900 }; /* HU */

/* In doubles, since a generated voxel must stay within the exact range of the real ones. */
static SF_VECTORISED(void, read_doubles,
                     (const char *first, slicefill_type type, int64_t stride, int count,
                      double *restrict values),
                     (first, type, stride, count, values)) {
#define READ_DOUBLES(name, ctype)                                                                  \
    case name:                                                                                     \
        if (stride == sizeof(ctype))                                                               \
            for (int n = 0; n < count; n++)                                                        \
                values[n] = (double)((const ctype *)first)[n];                                     \
        else                                                                                       \
            for (int n = 0; n < count; n++)                                                        \
                values[n] = (double)*(const ctype *)(first + n * stride);                          \
        break;
    switch (type) { SF_FOR_EACH_TYPE(READ_DOUBLES) }
}

static SF_VECTORISED(void, write_doubles,
                     (char *first, slicefill_type type, int64_t stride, int count,
                      const double *restrict values),
                     (first, type, stride, count, values)) {
    const bool is_whole = type != SLICEFILL_FLOAT32 && type != SLICEFILL_FLOAT64;
#define WRITE_DOUBLES(name, ctype)                                                                 \
    case name:                                                                                     \
        for (int n = 0; n < count; n++)                                                            \
            *(ctype *)(first + n * stride) = (ctype)(is_whole ? nearbyint(values[n]) : values[n]); \
        break;
    switch (type) { SF_FOR_EACH_TYPE(WRITE_DOUBLES) }
}

void sf_row_read(const slicefill_volume *volume, int u, int v, int slice, int count,
                 double *values) {
    read_doubles(sf_voxel(volume, u, v, slice), volume->type, volume->stride[0], count, values);
}

void sf_row_write(const slicefill_volume *volume, int u, int v, int slice, int count,
                  const double *values) {
    write_doubles(sf_voxel(volume, u, v, slice), volume->type, volume->stride[0], count, values);
}

typedef struct {
    double lowest, highest;
    sf_box content;
    /* Below and above what is measured: the voxels that differ from the one before them there, less
     * those that repeat it. Padding repeats; PET's hot spots and a subtraction's dark ones vary. */
    int64_t variety[2];
} findings;

typedef struct {
    const sf_scan *scan;
    double corner;
    findings *by_worker;
} survey;

static bool is_content(const survey *self, double voxel) {
    return voxel != self->corner && sf_scan_is_measured(self->scan, voxel) &&
           sf_scan_hounsfield(self->scan, voxel) > BRIGHTEST_AIR;
}

static slicefill_status survey_slice(void *shared, size_t slice, sf_worker *worker) {
    const survey *self = shared;
    const sf_scan *scan = self->scan;
    findings found = self->by_worker[worker->index];
    double *row = SF_NEW(&worker->scratch, double, (size_t)scan->size[0]), before[2] = {NAN, NAN};
    for (int v = 0; v < scan->size[1]; v++) {
        int u0 = 0, u1 = scan->size[0];
        sf_row_read(&scan->voxels, 0, v, (int)slice, u1, row);
        for (int u = 0; u < u1; u++) {
            if (sf_scan_is_measured(scan, row[u])) {
                found.lowest = row[u] < found.lowest ? row[u] : found.lowest;
                found.highest = row[u] > found.highest ? row[u] : found.highest;
            } else if (isfinite(row[u])) {
                const int side = sf_scan_hounsfield(scan, row[u]) > 0;
                found.variety[side] += islessgreater(row[u], before[side]) ? 1 : -1;
                before[side] = row[u];
            }
        }
        while (u0 < u1 && !is_content(self, row[u0]))
            u0++;
        while (u0 < u1 && !is_content(self, row[u1 - 1]))
            u1--;
        found.content = sf_box_union((sf_box){u0, v, u1, v + 1}, found.content);
    }
    self->by_worker[worker->index] = found;
    return SLICEFILL_OK;
}

static slicefill_status take_survey(sf_team team, sf_scan *scan, int64_t variety[2],
                                    slicefill_error *error) {
    survey self = {.scan = scan, .by_worker = malloc((size_t)team.count * sizeof(findings))};
    if (!self.by_worker)
        return SF_NO_MEMORY(error);
    sf_row_read(&scan->voxels, 0, 0, 0, 1, &self.corner);
    for (int i = 0; i < team.count; i++)
        self.by_worker[i] = (findings){INFINITY, -INFINITY, {0}, {0}};
    const slicefill_status status =
        sf_parallel_for(team, (size_t)scan->size[2], survey_slice, &self, error);
    for (int i = 0; i < team.count; i++) {
        scan->lowest = fmin(scan->lowest, self.by_worker[i].lowest);
        scan->highest = fmax(scan->highest, self.by_worker[i].highest);
        scan->content = sf_box_union(self.by_worker[i].content, scan->content);
        for (int side = 0; side < 2; side++)
            variety[side] += self.by_worker[i].variety[side];
    }
    free(self.by_worker);
    return status;
}

slicefill_status sf_scan_open(sf_team team, const slicefill_volume *volume, const double spacing[3],
                              int axis, sf_scan *scan, slicefill_error *error) {
    const int axes[3] = {sf_u_axis(axis), sf_v_axis(axis), axis};
    *scan = (sf_scan){sf_volume_across(volume, axis), .zoom = {1, 1},
                      .measured = {DARKEST_AIR, SF_MOST_HU_SEEN}, .lowest = INFINITY,
                      .highest = -INFINITY};
    for (int i = 0; i < 3; i++) {
        scan->size[i] = (int)volume->size[axes[i]];
        scan->spacing[i] = spacing[axes[i]];
    }
    SF_TRY(slicefill_nominal_hounsfield(volume, &scan->gain, &scan->offset, error));
    team = sf_team_for(team, sf_volume_voxels(volume));
    int64_t variety[2] = {0};
    SF_TRY(take_survey(team, scan, variety, error));
    if (variety[0] > 0 || variety[1] > 0) {
        scan->measured[0] = variety[0] > 0 ? -FLT_MAX : scan->measured[0];
        scan->measured[1] = variety[1] > 0 ? FLT_MAX : scan->measured[1];
        SF_TRY(take_survey(team, scan, variety, error));
    }
    if (scan->lowest > scan->highest)
        return SF_FAIL(error, SLICEFILL_BAD_IMAGE, "the scan holds nothing but padding or NaN");
    /* The largest 64-bit integers round up to a double that they cannot hold. */
    if ((volume->type == SLICEFILL_INT64 || volume->type == SLICEFILL_UINT64) &&
        scan->highest >= 0x1p63) {
        scan->highest = nextafter(scan->highest, 0);
        scan->lowest = fmin(scan->lowest, scan->highest);
    }
    return SLICEFILL_OK;
}

static SF_VECTORISED(void, normalise,
                     (const sf_scan *scan, const double *restrict voxels, int count, sf_channel to,
                      float *restrict values),
                     (scan, voxels, count, to, values)) {
    const double lowest = scan->lowest;
    for (int i = 0; i < count; i++) {
        const double voxel = sf_scan_is_measured(scan, voxels[i]) ? voxels[i] : lowest;
        const float from_centre = (float)(sf_scan_hounsfield(scan, voxel) - to.centre);
        values[i] = sf_clampf(from_centre, -SF_MOST_HU_SEEN, SF_MOST_HU_SEEN) / to.unit;
    }
}

static void read_voxels(const sf_scan *scan, sf_arena *arena, int slice, sf_box box,
                        sf_channel to) {
    const sf_arena_mark mark = arena->top;
    const int width = (int)scan->voxels.size[0], height = (int)scan->voxels.size[1];
    const int from = sf_clamp(box.u0, 0, width - 1);
    const int count = sf_clamp(box.u1 - 1, 0, width - 1) - from + 1;
    double *row = SF_NEW(arena, double, (size_t)count);
    float *values = SF_NEW(arena, float, (size_t)count);
    slice = sf_clamp(slice, 0, (int)scan->voxels.size[2] - 1);
    for (int v = box.v0; v < box.v1; v++) {
        sf_row_read(&scan->voxels, from, sf_clamp(v, 0, height - 1), slice, count, row);
        normalise(scan, row, count, to, values);
        for (int u = box.u0; u < box.u1; u++, to.first += to.channels)
            *to.first = values[sf_clamp(u - from, 0, count - 1)];
    }
    arena->top = mark;
}

void sf_scan_read(const sf_scan *scan, sf_arena *arena, int slice, sf_box box, sf_channel to) {
    if (scan->zoom[0] == 1 && scan->zoom[1] == 1) {
        read_voxels(scan, arena, slice, box, to);
        return;
    }
    const sf_arena_mark mark = arena->top;
    const sf_field voxels = sf_field_create(arena, sf_zoom_source(box, scan->zoom));
    read_voxels(scan, arena, slice, voxels.box, (sf_channel){voxels.values, 1, to.centre, to.unit});
    const sf_field pixels = sf_zoomed(arena, voxels, scan->zoom, box);
    for (size_t i = 0; i < sf_box_area(box); i++)
        to.first[i * (size_t)to.channels] = pixels.values[i];
    arena->top = mark;
}

sf_scan sf_scan_with_pixels(const sf_scan *scan, double mm) {
    sf_scan zoomed = *scan;
    for (int axis = 0; axis < 2; axis++) {
        zoomed.zoom[axis] = mm / scan->spacing[axis];
        zoomed.size[axis] = (int)ceil(scan->size[axis] / zoomed.zoom[axis]);
        zoomed.spacing[axis] = mm;
    }
    return zoomed;
}

/* A window piles air on its lowest value, and has little between fat and soft tissue. In MR, air
 * is noise just above the lowest value, and there is no such valley. */
bool sf_scan_is_ct(const sf_scan *scan) {
    if (scan->gain == 1)
        return true;
    enum { PROBES = 48 };
    int lowest = 0, dark = 0, soft = 0, between = 0;
    for (int k = 0; k < scan->size[2]; k += 1 + scan->size[2] / PROBES)
        for (int v = 0; v < scan->size[1]; v += 1 + scan->size[1] / PROBES)
            for (int u = 0; u < scan->size[0]; u += 1 + scan->size[0] / PROBES) {
                double voxel;
                sf_row_read(&scan->voxels, u, v, k, 1, &voxel);
                const double hounsfield = sf_scan_hounsfield(scan, voxel);
                lowest += !(voxel > scan->lowest);
                between += hounsfield > -60 && hounsfield <= 0;
                dark += voxel > scan->lowest && hounsfield < -130;
                soft += hounsfield > 0 && hounsfield < 200;
            }
    return lowest >= 2 * dark && soft >= 2 * between;
}

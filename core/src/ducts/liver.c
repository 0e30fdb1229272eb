#include "ducts/liver.h"

#include "base/status.h"
#include "ducts/pieces.h"
#include "ducts/segmenter.h"
#include "ducts/tuning.h"

#include <stdlib.h>

/* The liver is looked for on a coarse grid, where the segmenter sees the whole body. */
typedef struct {
    const sf_scan *scan;
    int step[3]; /* the scan's voxels in one of the grid's; pixels are averaged, slices picked */
    int size[3];
    sf_solid coarse;
    float *logits; /* laid out as its voxels */
    const sf_solid *liver;
} search;

static float *logits_of(const search *self, int slice) {
    return self->logits + (size_t)slice * sf_box_area(self->coarse.box);
}

static void read_reduced(const search *self, sf_arena *arena, int slice, sf_box box, float *to) {
    const sf_arena_mark mark = arena->top;
    const int *step = self->step;
    const int from = sf_min(box.u0, self->size[0] - 1), end = sf_min(box.u1, self->size[0]);
    const size_t width = (size_t)(end - from) * (size_t)step[0];
    float *rows = SF_NEW(arena, float, width *(size_t)step[1]);
    for (int v = box.v0; v < box.v1; v++) {
        const int top = sf_min(v, self->size[1] - 1) * step[1];
        sf_scan_read(self->scan, arena, slice * step[2],
                     (sf_box){from * step[0], top, end * step[0], top + step[1]},
                     (sf_channel){rows, 1, SF_TYPICAL_LIVER, SF_SEGMENTER_UNIT});
        for (int u = box.u0; u < box.u1; u++, to += SF_SEGMENTER_CHANNELS) {
            const float *corner = rows + (size_t)(sf_min(u, end - 1) - from) * (size_t)step[0];
            float sum = 0;
            for (size_t dv = 0; dv < (size_t)step[1]; dv++)
                for (size_t du = 0; du < (size_t)step[0]; du++)
                    sum += corner[dv * width + du];
            *to = sum / (float)(step[0] * step[1]);
        }
    }
    arena->top = mark;
}

static slicefill_status score_slices(const sf_slab *slab, void *shared) {
    const search *self = shared;
    const sf_box seen = slab->tile.seen, kept = slab->tile.kept;
    sf_tensor input = sf_slab_input(slab, slab->count, SF_SEGMENTER_CHANNELS), output;
    for (int i = 0; i < slab->count; i++)
        for (int channel = 0; channel < SF_SLICES_SEEN; channel++)
            read_reduced(self, &slab->worker->scratch,
                         slab->first + i + sf_segmenter_offset(channel), seen,
                         sf_plane_of(&input, i) + channel);
    const float *mm = self->coarse.spacing;
    sf_segmenter_describe(0, (const double[3]){mm[0], mm[1], mm[2]},
                          sf_box_area(seen) * (size_t)slab->count, input.values);
    SF_TRY(sf_slab_predict(slab, SF_SEGMENT_GENERATED, &input, &output));
    for (int i = 0; i < slab->count; i++) {
        const float *from = sf_plane_of(&output, i) + SF_LIVER_LOGIT;
        float *to = logits_of(self, slab->first + i);
        for (int v = kept.v0; v < kept.v1; v++)
            for (int u = kept.u0; u < kept.u1; u++)
                to[sf_box_index(self->coarse.box, u, v)] =
                    from[sf_box_index(seen, u, v) * SF_LOGITS] - SF_LIVER_LEAST_LOGIT;
    }
    return SLICEFILL_OK;
}

/* Smooths the logits along the slices, by 1:2:1, and sets the voxels where they are positive. */
static slicefill_status threshold_row(void *shared, size_t v, sf_worker *worker) {
    const search *self = shared;
    const size_t width = (size_t)self->size[0];
    float *below = SF_NEW(&worker->scratch, float, width);
    for (int k = 0; k < self->size[2]; k++) {
        float *own = logits_of(self, k) + v * width;
        const float *above = logits_of(self, sf_min(k + 1, self->size[2] - 1)) + v * width;
        uint8_t *set = sf_solid_slice(&self->coarse, k).pixels + v * width;
        for (size_t u = 0; u < width; u++) {
            const float smoothed = ((k ? below[u] : own[u]) + 2 * own[u] + above[u]) / 4;
            below[u] = own[u];
            own[u] = smoothed;
            set[u] = smoothed > 0;
        }
    }
    return SLICEFILL_OK;
}

/* Two neighbours on the coarse grid, and the share of the second. */
typedef struct {
    int low, high;
    float share;
} blend;

static blend blend_at(const search *self, int axis, int voxel) {
    const float step = (float)self->step[axis], centre = axis == 2 ? 0 : (step - 1) / 2;
    const float at = sf_clampf(((float)voxel - centre) / step, 0, (float)self->size[axis] - 1);
    return (blend){(int)at, sf_min((int)at + 1, self->size[axis] - 1), at - floorf(at)};
}

static float blended(const float *values, size_t stride, blend by) {
    return values[(size_t)by.low * stride] * (1 - by.share) +
           values[(size_t)by.high * stride] * by.share;
}

/* Interpolating the logits gives an outline that is finer than their grid. */
static slicefill_status refine_slice(void *shared, size_t slice, sf_worker *worker) {
    const search *self = shared;
    const size_t width = (size_t)self->size[0], area = sf_box_area(self->coarse.box);
    const blend along = blend_at(self, 2, (int)slice);
    float *plane = SF_NEW(&worker->scratch, float, area + width), *row = plane + area;
    for (size_t i = 0; i < area; i++)
        plane[i] = blended(self->logits + i, area, along);
    const sf_mask mask = sf_solid_slice(self->liver, (int)slice);
    blend *across = SF_NEW(&worker->scratch, blend, (size_t)mask.box.u1);
    for (int u = 0; u < mask.box.u1; u++)
        across[u] = blend_at(self, 0, u);
    for (int v = 0; v < mask.box.v1; v++) {
        const blend down = blend_at(self, 1, v);
        bool has_liver = false;
        for (size_t u = 0; u < width; u++)
            has_liver |= (row[u] = blended(plane + u, width, down)) > 0;
        for (int u = 0; has_liver && u < mask.box.u1; u++)
            mask.pixels[sf_box_index(mask.box, u, v)] = blended(row, 1, across[u]) > 0;
    }
    return SLICEFILL_OK;
}

static slicefill_status look(sf_denser *call, double ends_at, search *self,
                             slicefill_error *error) {
    const sf_team team = call->team;
    const sf_solid *coarse = &self->coarse;
    const sf_pass pass = {sf_tiles_over(coarse->box, (const int[2]){0}, self->size),
                          .end = self->size[2], .ends_at = ends_at, .run = score_slices,
                          .shared = self};
    SF_TRY(sf_pass_run(call, &pass, error));
    SF_TRY(sf_parallel_for(team, (size_t)self->size[1], threshold_row, self, error));
    SF_TRY(sf_solid_erode(team, coarse, SF_LIVER_OPENING, error));
    SF_TRY(sf_solid_dilate(team, coarse, SF_LIVER_OPENING, error));
    int64_t pieces;
    SF_TRY(sf_pieces_keep(team, coarse, SF_KEEP_LARGEST, SF_LIVER_LEAST, &pieces, error));
    SF_TRY(sf_solid_fill_holes(team, coarse, SF_LIVER_MOST_HOLE, error));
    /* Where that has overruled a logit, it is set to a moderate one of the other sign. */
    for (size_t i = 0; i < sf_box_area(coarse->box) * (size_t)self->size[2]; i++)
        if (coarse->voxels[i] != (self->logits[i] > 0))
            self->logits[i] = coarse->voxels[i] ? 2 : -2;
    return sf_parallel_for(team, (size_t)self->scan->size[2], refine_slice, self, error);
}

slicefill_status sf_liver_find(sf_denser *call, double ends_at, const sf_solid *liver,
                               slicefill_error *error) {
    const sf_scan *scan = &call->scan;
    search self = {.scan = scan, .liver = liver};
    for (int axis = 0; axis < 3; axis++) {
        const double wanted = axis == 2 ? SF_SEARCH_SLICE_SPACING : SF_SEARCH_PIXEL;
        const int step = self.step[axis] = sf_max((int)lround(wanted / scan->spacing[axis]), 1);
        self.size[axis] = (scan->size[axis] - (axis == 2) + step - 1) / step + (axis == 2);
        self.coarse.spacing[axis] = (float)(step * scan->spacing[axis]);
    }
    self.coarse.box = (sf_box){0, 0, self.size[0], self.size[1]};
    self.coarse.end = self.size[2];
    SF_TRY(sf_solid_allocate(&self.coarse, error));
    self.logits = calloc((size_t)self.size[2], sf_box_area(self.coarse.box) * sizeof(float));
    const slicefill_status status =
        self.logits ? look(call, ends_at, &self, error) : SF_NO_MEMORY(error);
    free(self.logits);
    free(self.coarse.voxels);
    return status;
}

enum { DARKEST = -1024, BINS_PER_HU = 4, BINS = 4096 * BINS_PER_HU };

typedef struct {
    const sf_scan *scan;
    const sf_solid *liver;
    float median;
} median_search;

static slicefill_status find_median(void *shared, size_t only_task, sf_worker *worker) {
    (void)only_task;
    median_search *self = shared;
    const sf_solid extent = sf_solid_extent(self->liver);
    const sf_box box = extent.box;
    int64_t *counts = SF_ZEROED(&worker->scratch, int64_t, BINS), total = 0;
    const sf_field bins = sf_field_create(&worker->scratch, box);
    for (int k = extent.first; k < extent.end; k++) {
        const sf_mask mask = sf_solid_slice(self->liver, k);
        sf_scan_read(self->scan, &worker->scratch, k, box,
                     (sf_channel){bins.values, 1, DARKEST, 1.0f / BINS_PER_HU});
        for (int v = box.v0; v < box.v1; v++)
            for (int u = box.u0; u < box.u1; u++)
                if (sf_mask_at(mask, u, v)) {
                    const float bin = bins.values[sf_box_index(box, u, v)];
                    counts[(int)sf_clampf(bin + 0.5f, 0, BINS - 1)]++;
                    total++;
                }
    }
    int bin = 0;
    for (int64_t seen = counts[0]; 2 * seen < total; seen += counts[++bin])
        continue;
    self->median = DARKEST + (float)bin / BINS_PER_HU;
    return SLICEFILL_OK;
}

slicefill_status sf_liver_median(const sf_denser *call, const sf_solid *liver, float *median,
                                 slicefill_error *error) {
    median_search self = {&call->scan, liver, 0};
    SF_TRY(sf_parallel_for(call->team, 1, find_median, &self, error));
    *median = self.median;
    return SLICEFILL_OK;
}

slicefill_status sf_liver_widen(sf_team team, const sf_solid *liver, float closing, float margin,
                                sf_solid *wide, slicefill_error *error) {
    /* With room past the scan's edges too, or the closing would spread to them. */
    int room[3];
    for (int axis = 0; axis < 3; axis++)
        room[axis] = 1 + (int)(sf_maxf(closing, margin) / liver->spacing[axis]);
    *wide = sf_solid_extent(liver);
    wide->box = sf_box_grow(wide->box, room[0], room[1]);
    wide->first -= room[2];
    wide->end += room[2];
    SF_TRY(sf_solid_allocate(wide, error));
    sf_solid_copy(liver, wide);
    SF_TRY(sf_solid_dilate(team, wide, closing, error));
    SF_TRY(sf_solid_erode(team, wide, closing, error));
    SF_TRY(sf_solid_fill_holes(team, wide, SF_VESSEL_MOST_HOLE, error));
    return sf_solid_dilate(team, wide, margin, error);
}

#include "ducts/evidence.h"

#include "base/status.h"
#include "base/volume.h"
#include "ducts/blocks.h"
#include "ducts/interpolate.h"
#include "ducts/segmenter.h"
#include "ducts/tuning.h"
#include "ducts/zoom.h"

#include <stdlib.h>
#include <string.h>

/* The lumen finder's input, as slicefill_train/ducts/lumen_examples.py makes it. */
enum { SCAN, REAL, DUCT_LOGIT, VESSEL_LOGIT, SHARE, SLICE_SPACING, PIXEL, CHANNELS };
enum { SCAN_UNIT = 80, MOST_LOGIT = 6, LOGIT_UNIT = 3 };
enum { SCAN_STRETCH = 4 }; /* so that the squashed scan fills a byte */
enum { MOST_RESAMPLED_SIDE = 4096 };

/* All is on the networks' pixels, which may not be the scan's. */
typedef struct {
    sf_denser *call;
    const sf_solid *wanted; /* on the scan's own grid */
    float median;
    sf_scan upsampled; /* if the caller gives it */
    sf_solid scan, ducts, vessels;
    sf_evidence found;
} gathering;

static void read_channel(const gathering *self, const sf_slab *slab, const sf_scan *scan, int slice,
                         float *first) {
    sf_scan_read(scan, &slab->worker->scratch, slice, slab->tile.seen,
                 (sf_channel){first, SF_SEGMENTER_CHANNELS, self->median, SF_SEGMENTER_UNIT});
}

static void keep_slice(const gathering *self, sf_tile tile, const float *input, const float *logits,
                       int slice) {
    for (int v = tile.kept.v0; v < tile.kept.v1; v++)
        for (int u = tile.kept.u0; u < tile.kept.u1; u++) {
            const size_t from = sf_box_index(tile.seen, u, v);
            const size_t to = sf_solid_index(&self->scan, u, v, slice);
            const float value = input[from * SF_SEGMENTER_CHANNELS + SF_SLICE_ITSELF] *
                                SF_SEGMENTER_UNIT / SCAN_UNIT;
            self->scan.voxels[to] = sf_level_of(SCAN_STRETCH * 2 * value / (1 + fabsf(value)));
            self->ducts.voxels[to] = sf_level_of(logits[from * SF_LOGITS + SF_DUCT_LOGIT]);
            self->vessels.voxels[to] = sf_level_of(logits[from * SF_LOGITS + SF_VESSEL_LOGIT]);
        }
}

static slicefill_status segment_real(const sf_slab *slab, void *shared) {
    const gathering *self = shared;
    const int first = slab->first - sf_slab_needs_lead_in(slab);
    const int end = slab->first + slab->count;
    sf_tensor input = sf_slab_input(slab, end - first, SF_SEGMENTER_CHANNELS), logits;
    for (int k = first; k < end; k++)
        for (int channel = 0; channel < SF_SLICES_SEEN; channel++)
            read_channel(self, slab, &self->call->scan, k + sf_segmenter_offset(channel),
                         sf_plane_of(&input, k - first) + channel);
    sf_segmenter_describe(0, self->call->scan.spacing,
                          sf_box_area(slab->tile.seen) * (size_t)input.depth, input.values);
    SF_TRY(sf_slab_predict(slab, SF_SEGMENT_REAL, &input, &logits));
    for (int k = slab->first; k < end; k++)
        keep_slice(self, slab->tile, sf_plane_of(&input, k - first),
                   sf_plane_of(&logits, k - slab->first), k * self->call->options.factor);
    return SLICEFILL_OK;
}

static slicefill_status segment_generated(const sf_slab *slab, void *shared) {
    const gathering *self = shared;
    const sf_denser *call = self->call;
    sf_tensor input = sf_slab_input(slab, slab->count, SF_SEGMENTER_CHANNELS), generated = {0},
              logits;
    if (!call->options.upsampled)
        SF_TRY(sf_interpolate(slab, &generated));
    for (int i = 0; i < slab->count; i++) {
        const sf_generated hidden = sf_generated_at(call, slab->first + i);
        float *values = sf_plane_of(&input, i);
        read_channel(self, slab, &call->scan, hidden.nearer, values + SF_SLICE_BEFORE);
        read_channel(self, slab, &call->scan, hidden.farther, values + SF_SLICE_AFTER);
        read_channel(self, slab, &call->scan, hidden.past_nearer, values + SF_SLICE_OUTER_BEFORE);
        read_channel(self, slab, &call->scan, hidden.past_farther, values + SF_SLICE_OUTER_AFTER);
        sf_segmenter_describe(hidden.share, call->scan.spacing, sf_box_area(slab->tile.seen),
                              values);
        if (call->options.upsampled) {
            read_channel(self, slab, &self->upsampled, hidden.slice, values + SF_SLICE_ITSELF);
            continue;
        }
        const float *hounsfield = sf_plane_of(&generated, i);
        for (size_t at = 0; at < sf_box_area(slab->tile.seen); at++)
            values[at * SF_SEGMENTER_CHANNELS + SF_SLICE_ITSELF] =
                (hounsfield[at] - self->median) / SF_SEGMENTER_UNIT;
    }
    SF_TRY(sf_slab_predict(slab, SF_SEGMENT_GENERATED, &input, &logits));
    for (int i = 0; i < slab->count; i++)
        keep_slice(self, slab->tile, sf_plane_of(&input, i), sf_plane_of(&logits, i),
                   sf_generated_at(call, slab->first + i).slice);
    return SLICEFILL_OK;
}

static slicefill_status segment(gathering *self, double ends_at, slicefill_error *error) {
    sf_denser *call = self->call;
    const sf_scan *scan = &call->scan;
    const int factor = call->options.factor;
    const int first = self->scan.first / factor, last = (self->scan.end - 1) / factor;
    const int margin[2] = {(int)(SF_CONTEXT_MARGIN / scan->spacing[0]),
                           (int)(SF_CONTEXT_MARGIN / scan->spacing[1])};
    const sf_tiles tiles = sf_tiles_over(self->scan.box, margin, scan->size);
    /* A generated slice costs about three times what a real one does. */
    const double real_end = call->progress.to + (ends_at - call->progress.to) / (3 * factor - 2);
    const sf_pass real = {tiles, first, last + 1, true, real_end, segment_real, self};
    const sf_pass generated = {
        tiles, first * (factor - 1), last * (factor - 1), false, ends_at, segment_generated, self};
    SF_TRY(sf_pass_run(call, &real, error));
    return sf_pass_run(call, &generated, error);
}

static bool narrow_to_wanted(sf_extent *kept, void *shared) {
    const gathering *self = shared;
    const int factor = self->call->options.factor;
    const double *zoom = self->call->scan.zoom;
    sf_extent found = {{INT32_MAX, INT32_MAX, INT32_MAX}, {0}};
    /* A real slice speaks for the generated ones on both of its sides. */
    for (int k = kept->low[2] / factor; k <= (kept->high[2] + factor - 2) / factor; k++) {
        const sf_mask wanted = sf_solid_slice(self->wanted, k);
        for (int v = kept->low[1]; v < kept->high[1]; v++)
            for (int u = kept->low[0]; u < kept->high[0]; u++) {
                if (!sf_mask_at(wanted, (int)((u + 0.5) * zoom[0]), (int)((v + 0.5) * zoom[1])))
                    continue;
                const int at[3] = {u, v, k * factor}, room[3] = {1, 1, factor - 1};
                for (int axis = 0; axis < 3; axis++) {
                    found.low[axis] = sf_min(found.low[axis], at[axis] - room[axis]);
                    found.high[axis] = sf_max(found.high[axis], at[axis] + room[axis] + 1);
                }
            }
    }
    for (int axis = 0; axis < 3; axis++) {
        kept->low[axis] = sf_max(kept->low[axis], found.low[axis]);
        kept->high[axis] = sf_min(kept->high[axis], found.high[axis]);
    }
    return found.high[0] > 0;
}

static float logit_channel(uint8_t level) {
    return sf_clampf(sf_value_of(level), -MOST_LOGIT, MOST_LOGIT) / LOGIT_UNIT;
}

/* Past the box, its edge repeats. */
static void fill_lumen_input(const sf_seen_block *block, float *input, void *shared) {
    const gathering *self = shared;
    const sf_solid *scan = &self->scan;
    const sf_extent seen = block->seen;
    const int factor = self->call->options.factor;
    const float slice_spacing = logf(scan->spacing[2]);
    const float pixel = logf(scan->spacing[0] * scan->spacing[1]) / 2;
    for (int k = seen.low[2]; k < seen.high[2]; k++) {
        const int slice = sf_min(k, scan->end - 1);
        const int real = (slice + (factor - 1) / 2) / factor * factor;
        for (int v = seen.low[1]; v < seen.high[1]; v++) {
            const size_t row =
                sf_solid_index(scan, scan->box.u0, sf_min(v, scan->box.v1 - 1), slice);
            const uint8_t *real_row =
                scan->voxels +
                sf_solid_index(scan, scan->box.u0, sf_min(v, scan->box.v1 - 1), real);
            for (int u = seen.low[0]; u < seen.high[0]; u++, input += CHANNELS) {
                const size_t column = (size_t)(sf_min(u, scan->box.u1 - 1) - scan->box.u0);
                input[SCAN] = sf_value_of(scan->voxels[row + column]) / SCAN_STRETCH;
                input[REAL] = 2 * (sf_value_of(real_row[column]) / SCAN_STRETCH - input[SCAN]);
                input[DUCT_LOGIT] = logit_channel(self->ducts.voxels[row + column]);
                input[VESSEL_LOGIT] = logit_channel(self->vessels.voxels[row + column]);
                input[SHARE] = 2 * (float)abs(slice - real) / (float)factor;
                input[SLICE_SPACING] = slice_spacing;
                input[PIXEL] = pixel;
            }
        }
    }
}

static void take_lumen(const sf_seen_block *block, const float *output, void *shared) {
    const gathering *self = shared;
    SF_EACH_VOXEL(block->kept, u, v, k) {
        const float *logits = output + sf_extent_index(&block->seen, u, v, k) * SF_KINDS;
        const size_t to = sf_solid_index(&self->scan, u, v, k);
        for (int kind = 0; kind < SF_KINDS; kind++)
            self->found.logits[kind].voxels[to] = sf_level_of(logits[kind]);
    }
}

static slicefill_status run_networks(gathering *self, slicefill_error *error) {
    sf_denser *call = self->call;
    sf_solid *logits = self->found.logits;
    self->ducts = self->vessels = self->scan;
    for (int kind = 0; kind < SF_KINDS; kind++) {
        logits[kind] = self->scan;
        SF_TRY(sf_solid_allocate(&logits[kind], error));
    }
    SF_TRY(sf_solid_allocate(&self->scan, error));
    SF_TRY(sf_solid_allocate(&self->ducts, error));
    SF_TRY(sf_solid_allocate(&self->vessels, error));
    SF_TRY(segment(self, 0.75, error));
    if (!call->networks[SF_FIND_LUMEN]) {
        sf_solid_copy(&self->ducts, &logits[SF_OPEN]);
        sf_solid_copy(&self->vessels, &logits[SF_VESSEL]);
        return SLICEFILL_OK;
    }
    const sf_box box = self->scan.box;
    const sf_blocks blocks = {
        SF_FIND_LUMEN,
        CHANNELS,
        {{box.u0, box.v0, self->scan.first}, {box.u1, box.v1, self->scan.end}},
        .largest = {160, 160, 64},
        .margin = {8, 8, 4},
        .multiple = {16, 16, 8},
        .views = 1,
        .ends_at = 0.95,
        narrow_to_wanted,
        fill_lumen_input,
        take_lumen,
        self};
    return sf_blocks_run(call, &blocks, error);
}

typedef struct {
    const sf_evidence *from, *to;
    double zoom[2];
} return_trip;

static slicefill_status zoom_back(void *shared, size_t task, sf_worker *worker) {
    const return_trip *self = shared;
    const size_t kind = task % SF_KINDS;
    const int slice = self->to->logits[kind].first + (int)(task / SF_KINDS);
    const sf_mask from = sf_solid_slice(&self->from->logits[kind], slice);
    const sf_mask to = sf_solid_slice(&self->to->logits[kind], slice);
    const sf_field levels = sf_field_create(&worker->scratch, from.box);
    for (size_t i = 0; i < sf_box_area(from.box); i++)
        levels.values[i] = from.pixels[i];
    const sf_field zoomed = sf_zoomed(&worker->scratch, levels, self->zoom, to.box);
    for (size_t i = 0; i < sf_box_area(to.box); i++)
        to.pixels[i] = (uint8_t)sf_minf(zoomed.values[i] + 0.5f, UINT8_MAX);
    return SLICEFILL_OK;
}

/* The shipped networks know some sizes of pixel. Those of a model that has no lumen finder may have
 * been taught any, and take them as they come. */
static bool needs_resampling(const sf_denser *call) {
    const double *mm = call->scan.spacing;
    return call->networks[SF_FIND_LUMEN] &&
           (fmin(mm[0], mm[1]) < SF_FINEST_PIXEL || fmax(mm[0], mm[1]) > SF_COARSEST_PIXEL ||
            fmax(mm[0], mm[1]) > SF_MOST_OBLONG_PIXEL * fmin(mm[0], mm[1]));
}

/* `grid` is the denser one, on the scan's own pixels. The call's scan is zoomed meanwhile. */
static slicefill_status run_resampled(gathering *self, sf_solid grid, sf_evidence *evidence,
                                      slicefill_error *error) {
    sf_denser *call = self->call;
    const sf_scan own = call->scan;
    const sf_scan zoomed = sf_scan_with_pixels(&own, SF_RESAMPLED_PIXEL);
    return_trip back = {&self->found, evidence, {1 / zoomed.zoom[0], 1 / zoomed.zoom[1]}};
    const sf_box box = self->scan.box =
        sf_box_intersection(sf_zoom_source(grid.box, back.zoom), sf_scan_bounds(&zoomed));
    if (sf_max(sf_box_width(box), sf_box_height(box)) > MOST_RESAMPLED_SIDE)
        return SF_FAIL(error, SLICEFILL_BAD_IMAGE,
                       "the liver is over %.0f mm wide; check the scan's spacing",
                       MOST_RESAMPLED_SIDE * SF_RESAMPLED_PIXEL);
    for (int axis = 0; axis < 2; axis++)
        self->scan.spacing[axis] = (float)zoomed.spacing[axis];
    self->upsampled = sf_scan_with_pixels(&self->upsampled, SF_RESAMPLED_PIXEL);
    call->scan = zoomed;
    const slicefill_status status = run_networks(self, error);
    call->scan = own;
    SF_TRY(status);
    for (int kind = 0; kind < SF_KINDS; kind++) {
        evidence->logits[kind] = grid;
        SF_TRY(sf_solid_allocate(&evidence->logits[kind], error));
    }
    return sf_parallel_for(call->team, (size_t)(grid.end - grid.first) * SF_KINDS, zoom_back, &back,
                           error);
}

slicefill_status sf_evidence_gather(sf_denser *call, const sf_solid *wanted, float median,
                                    sf_evidence *evidence, slicefill_error *error) {
    const int factor = call->options.factor;
    sf_solid grid = sf_solid_extent(wanted);
    grid.box = sf_box_intersection(grid.box, sf_scan_bounds(&call->scan));
    grid.first = sf_max(grid.first, 0) * factor;
    grid.end = (sf_min(grid.end, call->scan.size[2]) - 1) * factor + 1;
    grid.spacing[2] /= (float)factor;
    gathering self = {call, wanted, median, call->scan, .scan = grid};
    if (call->options.upsampled)
        self.upsampled.voxels = sf_volume_across(call->options.upsampled, call->grid.axis);
    slicefill_status status;
    if (needs_resampling(call)) {
        status = run_resampled(&self, grid, evidence, error);
        sf_evidence_free(&self.found);
    } else {
        status = run_networks(&self, error);
        *evidence = self.found;
    }
    free(self.scan.voxels);
    free(self.ducts.voxels);
    free(self.vessels.voxels);
    return status;
}

void sf_evidence_free(sf_evidence *evidence) {
    for (int kind = 0; kind < SF_KINDS; kind++)
        free(evidence->logits[kind].voxels);
}

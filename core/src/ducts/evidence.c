#include "ducts/evidence.h"

#include "base/status.h"
#include "base/volume.h"
#include "ducts/interpolate.h"
#include "ducts/segmenter.h"
#include "ducts/tuning.h"
#include "ducts/zoom.h"

#include <stdlib.h>

enum { MOST_RESAMPLED_SIDE = 4096 };

/* All is on the networks' pixels, which may not be the scan's. */
typedef struct {
    sf_denser *call;
    float median;
    double ends_at;    /* the share of the call that is then done */
    sf_scan upsampled; /* if the caller gives it */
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
            const size_t to = sf_solid_index(&self->found.scan, u, v, slice);
            self->found.scan.voxels[to] = sf_contrast_level(
                input[from * SF_SEGMENTER_CHANNELS + SF_SLICE_ITSELF] * SF_SEGMENTER_UNIT);
            self->found.ducts.voxels[to] = sf_level_of(logits[from * SF_LOGITS + SF_DUCT_LOGIT]);
            self->found.vessels.voxels[to] =
                sf_level_of(logits[from * SF_LOGITS + SF_VESSEL_LOGIT]);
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
    const int first = self->found.scan.first / factor, last = (self->found.scan.end - 1) / factor;
    const int margin[2] = {(int)(SF_CONTEXT_MARGIN / scan->spacing[0]),
                           (int)(SF_CONTEXT_MARGIN / scan->spacing[1])};
    const sf_tiles tiles = sf_tiles_over(self->found.scan.box, margin, scan->size);
    /* A generated slice costs about three times what a real one does. */
    const double real_end = call->progress.to + (ends_at - call->progress.to) / (3 * factor - 2);
    const sf_pass real = {tiles, first, last + 1, true, real_end, segment_real, self};
    const sf_pass generated = {
        tiles, first * (factor - 1), last * (factor - 1), false, ends_at, segment_generated, self};
    SF_TRY(sf_pass_run(call, &real, error));
    return sf_pass_run(call, &generated, error);
}

/* On the extent of its scan. */
static slicefill_status allocate(sf_evidence *evidence, slicefill_error *error) {
    evidence->ducts = evidence->vessels = evidence->scan;
    SF_TRY(sf_solid_allocate(&evidence->scan, error));
    SF_TRY(sf_solid_allocate(&evidence->ducts, error));
    return sf_solid_allocate(&evidence->vessels, error);
}

static slicefill_status run_networks(gathering *self, slicefill_error *error) {
    SF_TRY(allocate(&self->found, error));
    SF_TRY(segment(self, self->ends_at, error));
    return SLICEFILL_OK;
}

typedef struct {
    const sf_evidence *from, *to;
    double zoom[2];
} return_trip;

static void zoom_levels(sf_arena *arena, sf_mask from, const double zoom[2], sf_mask to) {
    const sf_field levels = sf_field_create(arena, from.box);
    for (size_t i = 0; i < sf_box_area(from.box); i++)
        levels.values[i] = from.pixels[i];
    const sf_field zoomed = sf_zoomed(arena, levels, zoom, to.box);
    for (size_t i = 0; i < sf_box_area(to.box); i++)
        to.pixels[i] = (uint8_t)sf_minf(zoomed.values[i] + 0.5f, UINT8_MAX);
}

static slicefill_status zoom_back(void *shared, size_t index, sf_worker *worker) {
    const return_trip *self = shared;
    const int slice = self->to->scan.first + (int)index;
    const sf_solid *pairs[3][2] = {{&self->from->scan, &self->to->scan},
                                   {&self->from->ducts, &self->to->ducts},
                                   {&self->from->vessels, &self->to->vessels}};
    for (int i = 0; i < 3; i++)
        zoom_levels(&worker->scratch, sf_solid_slice(pairs[i][0], slice), self->zoom,
                    sf_solid_slice(pairs[i][1], slice));
    return SLICEFILL_OK;
}

/* The shipped networks know some sizes of pixel. Another model may have been taught any. */
static bool needs_resampling(const sf_denser *call) {
    const double *mm = call->scan.spacing;
    return !call->options.model &&
           (fmin(mm[0], mm[1]) < SF_FINEST_PIXEL || fmax(mm[0], mm[1]) > SF_COARSEST_PIXEL ||
            fmax(mm[0], mm[1]) > SF_MOST_OBLONG_PIXEL * fmin(mm[0], mm[1]));
}

/* `grid` is the denser one, on the scan's own pixels. The call's scan is zoomed meanwhile. */
static slicefill_status run_resampled(gathering *self, sf_solid grid, double mm,
                                      sf_evidence *evidence, slicefill_error *error) {
    sf_denser *call = self->call;
    const sf_scan own = call->scan;
    const sf_scan zoomed = sf_scan_with_pixels(&own, mm);
    return_trip back = {&self->found, evidence, {1 / zoomed.zoom[0], 1 / zoomed.zoom[1]}};
    const sf_box box = self->found.scan.box =
        sf_box_intersection(sf_zoom_source(grid.box, back.zoom), sf_scan_bounds(&zoomed));
    if (sf_max(sf_box_width(box), sf_box_height(box)) > MOST_RESAMPLED_SIDE)
        return SF_FAIL(error, SLICEFILL_BAD_IMAGE,
                       "the liver is over %.0f mm wide; check the scan's spacing",
                       MOST_RESAMPLED_SIDE * mm);
    for (int axis = 0; axis < 2; axis++)
        self->found.scan.spacing[axis] = (float)zoomed.spacing[axis];
    self->upsampled = sf_scan_with_pixels(&self->upsampled, mm);
    call->scan = zoomed;
    const slicefill_status status = run_networks(self, error);
    call->scan = own;
    SF_TRY(status);
    evidence->scan = grid;
    SF_TRY(allocate(evidence, error));
    return sf_parallel_for(call->team, (size_t)(grid.end - grid.first), zoom_back, &back, error);
}

/* On pixels of `mm`, or on the scan's own for 0. `self` has found nothing yet. */
static slicefill_status gather_at(gathering self, double mm, sf_evidence *evidence,
                                  slicefill_error *error) {
    const slicefill_status status = mm ? run_resampled(&self, self.found.scan, mm, evidence, error)
                                       : run_networks(&self, error);
    if (mm)
        sf_evidence_free(&self.found);
    else
        *evidence = self.found;
    return status;
}

/* Clears the logits in and around bile that is wider than any duct: a gallbladder or a cyst. */
static slicefill_status leave_out_sacs(sf_team team, const sf_solid *bile, const sf_solid *logits,
                                       slicefill_error *error) {
    SF_TRY(sf_solid_erode(team, bile, SF_SAC_RADIUS, error));
    SF_TRY(sf_solid_dilate(team, bile, SF_SAC_REGROWTH, error));
    const size_t count = sf_box_area(bile->box) * (size_t)(bile->end - bile->first);
    for (size_t i = 0; i < count; i++)
        logits->voxels[i] = bile->voxels[i] ? 0 : logits->voxels[i];
    return SLICEFILL_OK;
}

/* The segmenter takes a duct over about 10 mm for a lesion, but knows it on coarser pixels. So that
 * lesions do not pass for ducts there, it must be as dark as bile; and wide, unlike fat in a
 * fissure. */
static slicefill_status add_wide_ducts(const gathering *self, const sf_evidence *coarse,
                                       const sf_solid *ducts, slicefill_error *error) {
    const uint8_t darkest = sf_contrast_level(SF_DARKEST_BILE - self->median);
    const uint8_t brightest = sf_contrast_level(SF_BRIGHTEST_BILE - self->median);
    const uint8_t least = sf_level_of(SF_WIDE_LEAST_LOGIT);
    const size_t count = sf_box_area(ducts->box) * (size_t)(ducts->end - ducts->first);
    const uint8_t *logits = coarse->ducts.voxels, *scan = coarse->scan.voxels;
    uint8_t *is_wide = coarse->vessels.voxels, *found = ducts->voxels;
    for (size_t i = 0; i < count; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes a failure for a success
        is_wide[i] = (scan[i] >= darkest) & (scan[i] <= brightest);
    SF_TRY(leave_out_sacs(self->call->team, &coarse->vessels, &coarse->ducts, error));
    for (size_t i = 0; i < count; i++)
        is_wide[i] = (logits[i] > least) & (scan[i] >= darkest) & (scan[i] <= brightest);
    SF_TRY(sf_solid_erode(self->call->team, &coarse->vessels, SF_WIDE_RADIUS, error));
    SF_TRY(sf_solid_dilate(self->call->team, &coarse->vessels, SF_WIDE_REGROWTH, error));
    for (size_t i = 0; i < count; i++)
        found[i] = (uint8_t)sf_max(found[i], (is_wide[i] & (scan[i] <= brightest)) * logits[i]);
    return SLICEFILL_OK;
}

slicefill_status sf_evidence_gather(sf_denser *call, const sf_solid *wanted, float median,
                                    bool for_ducts, sf_evidence *evidence, slicefill_error *error) {
    const int factor = call->options.factor;
    sf_solid grid = sf_solid_extent(wanted);
    grid.box = sf_box_intersection(grid.box, sf_scan_bounds(&call->scan));
    grid.first = sf_max(grid.first, 0) * factor;
    grid.end = (sf_min(grid.end, call->scan.size[2]) - 1) * factor + 1;
    grid.spacing[2] /= (float)factor;
    const bool seeks_wide = for_ducts && !call->options.model;
    gathering self = {call, median, seeks_wide ? 0.8 : 0.95, call->scan, {.scan = grid}};
    if (call->options.upsampled)
        self.upsampled.voxels = sf_volume_across(call->options.upsampled, call->grid.axis);
    SF_TRY(gather_at(self, needs_resampling(call) ? SF_RESAMPLED_PIXEL : 0, evidence, error));
    if (!seeks_wide)
        return SLICEFILL_OK;
    sf_evidence coarse = {0};
    self.ends_at = 0.95;
    slicefill_status status = gather_at(self, SF_WIDE_DUCT_PIXEL, &coarse, error);
    if (status == SLICEFILL_OK)
        status = add_wide_ducts(&self, &coarse, &evidence->ducts, error);
    sf_evidence_free(&coarse);
    return status;
}

void sf_evidence_free(sf_evidence *evidence) {
    free(evidence->scan.voxels);
    free(evidence->ducts.voxels);
    free(evidence->vessels.voxels);
}

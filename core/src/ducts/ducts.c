/* The tree of ducts or vessels in a liver, on the denser grid. */
#include "base/status.h"
#include "base/volume.h"
#include "ducts/bridges.h"
#include "ducts/interpolate.h"
#include "ducts/liver.h"
#include "ducts/pieces.h"
#include "ducts/segmenter.h"
#include "ducts/tuning.h"

#include <stdlib.h>
#include <string.h>

/* mm. Outside these, the spacing is in another unit or the subject is no human liver. */
static const double FINEST_SPACING = 0.1, COARSEST_SPACING = 50;
/* mm. The networks take pixels as they come, and the shipped ones know about these sizes. */
static const double FINEST_PIXEL = 0.45, COARSEST_PIXEL = 1.3;

#define GIVEN_MODEL "The model file that was given is only as good as its maker's checks. "
#define SHIPPED_MODEL                                                                              \
    "The shipped model has been checked on real vessels and on simulated ducts, never on real "    \
    "ducts."

static const struct {
    const char *name;
    int logit;
    float closing, margin, least_logit;
} TARGETS[] = {
    {"ducts", SF_DUCT_LOGIT, SF_DUCT_CLOSING, SF_DUCT_MARGIN, SF_DUCT_LEAST_LOGIT},
    {"vessels", SF_VESSEL_LOGIT, SF_VESSEL_CLOSING, SF_VESSEL_MARGIN, SF_VESSEL_LEAST_LOGIT}};

typedef struct {
    sf_denser call;
    size_t target;
    sf_scan upsampled;    /* if the caller gives it */
    sf_solid liver, wide; /* on the scan's grid */
    float median;
    sf_solid tree; /* on the denser one */
} segmenting;

static slicefill_status check_options(segmenting *self, const slicefill_volume *scan,
                                      slicefill_error *error) {
    const slicefill_denser_options *options = &self->call.options;
    for (int axis = 0; axis < 3; axis++)
        if (options->spacing[axis] < FINEST_SPACING || options->spacing[axis] > COARSEST_SPACING)
            return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                           "the spacing of a liver's scan must be from %g to %g mm, not %g",
                           FINEST_SPACING, COARSEST_SPACING, options->spacing[axis]);
    while (options->target && strcmp(options->target, TARGETS[self->target].name) != 0)
        if (++self->target == sizeof TARGETS / sizeof *TARGETS)
            return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                           "there is no target \"%.64s\"; choose from ducts, vessels",
                           options->target);
    if (options->mask)
        SF_TRY(sf_denser_check(options->mask, "the mask", scan->size, SLICEFILL_BAD_LABELS, error));
    if (options->liver)
        SF_TRY(sf_denser_check(options->liver, "the output for the liver", scan->size,
                               SLICEFILL_BAD_OPTION, error));
    if (options->upsampled)
        SF_TRY(sf_denser_check(options->upsampled, "the upsampled scan", self->call.grid.size,
                               SLICEFILL_BAD_IMAGE, error));
    return SLICEFILL_OK;
}

static slicefill_status take_liver(segmenting *self, slicefill_error *error) {
    sf_denser *call = &self->call;
    const sf_scan *scan = &call->scan;
    self->liver = (sf_solid){sf_scan_bounds(scan), .end = scan->size[2]};
    for (int axis = 0; axis < 3; axis++)
        self->liver.spacing[axis] = (float)scan->spacing[axis];
    SF_TRY(sf_solid_allocate(&self->liver, error));
    if (call->options.mask) {
        const slicefill_volume mask = sf_volume_across(call->options.mask, call->grid.axis);
        SF_TRY(sf_solid_read(call->team, &self->liver, &mask, error));
    } else {
        SF_TRY(sf_liver_find(call, 0.1, &self->liver, error));
    }
    const double mm3 = call->summary.liver_mm3 = sf_solid_mm3(&self->liver);
    if (call->options.mask && !mm3)
        return SF_FAIL(error, SLICEFILL_BAD_LABELS, "the mask is empty");
    if (!mm3)
        sf_denser_note(call, "no liver was found, so the tree is empty; give a mask of the liver");
    else if (mm3 < SF_LIVER_USUAL_LEAST || mm3 > SF_LIVER_USUAL_MOST)
        sf_denser_note(call, "the liver has an unusual volume, %.0f mL; %s", mm3 / 1000,
                       call->options.mask ? "check the mask" : "check it, or give a mask");
    if (!call->options.liver)
        return SLICEFILL_OK;
    const slicefill_volume liver = sf_volume_across(call->options.liver, call->grid.axis);
    return sf_solid_write(call->team, &self->liver, &liver, error);
}

static void read_channel(const segmenting *self, const sf_slab *slab, const sf_scan *scan,
                         int slice, float *first) {
    sf_scan_read(scan, &slab->worker->scratch, slice, slab->tile.seen,
                 (sf_channel){first, SF_SEGMENTER_CHANNELS, self->median, SF_SEGMENTER_UNIT});
}

/* Grades a slice of the tree (bridges.h), within the widened liver of the real slices `around` it.
 */
static void grade_tree(const segmenting *self, sf_tile tile, const float *logits, int slice,
                       const int around[2]) {
    const sf_mask tree = sf_solid_slice(&self->tree, slice);
    const sf_mask below = sf_solid_slice(&self->wide, around[0]);
    const sf_mask above = sf_solid_slice(&self->wide, around[1]);
    const float least = TARGETS[self->target].least_logit;
    logits += TARGETS[self->target].logit;
    for (int v = tile.kept.v0; v < tile.kept.v1; v++)
        for (int u = tile.kept.u0; u < tile.kept.u1; u++)
            tree.pixels[sf_box_index(tree.box, u, v)] =
                sf_mask_at(below, u, v) || sf_mask_at(above, u, v)
                    ? sf_bridge_grade(least - logits[sf_box_index(tile.seen, u, v) * SF_LOGITS])
                    : 0;
}

static slicefill_status segment_real(const sf_slab *slab, void *shared) {
    const segmenting *self = shared;
    const int first = slab->first - sf_slab_needs_lead_in(slab);
    const int end = slab->first + slab->count;
    sf_tensor input = sf_slab_input(slab, end - first, SF_SEGMENTER_CHANNELS), logits;
    for (int k = first; k < end; k++)
        for (int channel = 0; channel < SF_SLICES_SEEN; channel++)
            read_channel(self, slab, &self->call.scan, k + sf_segmenter_offset(channel),
                         sf_plane_of(&input, k - first) + channel);
    sf_segmenter_describe(0, self->call.scan.spacing,
                          sf_box_area(slab->tile.seen) * (size_t)input.depth, input.values);
    SF_TRY(sf_slab_predict(slab, SF_SEGMENT_REAL, &input, &logits));
    for (int k = slab->first; k < end; k++)
        grade_tree(self, slab->tile, sf_plane_of(&logits, k - slab->first),
                   k * self->call.options.factor, (const int[2]){k, k});
    return SLICEFILL_OK;
}

static slicefill_status segment_generated(const sf_slab *slab, void *shared) {
    const segmenting *self = shared;
    const sf_denser *call = &self->call;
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
    for (int i = 0; i < slab->count; i++) {
        const sf_generated hidden = sf_generated_at(call, slab->first + i);
        grade_tree(self, slab->tile, sf_plane_of(&logits, i), hidden.slice,
                   (const int[2]){hidden.nearer, hidden.farther});
    }
    return SLICEFILL_OK;
}

/* Runs the networks on the box of the widened liver. */
static slicefill_status segment(segmenting *self, slicefill_error *error) {
    sf_denser *call = &self->call;
    const sf_scan *scan = &call->scan;
    const int factor = call->options.factor;
    sf_solid *tree = &self->tree;
    *tree = sf_solid_extent(&self->wide);
    const int first = sf_max(tree->first, 0), last = sf_min(tree->end, scan->size[2]) - 1;
    tree->box = sf_box_intersection(tree->box, sf_scan_bounds(scan));
    tree->first = first * factor;
    tree->end = last * factor + 1;
    tree->spacing[2] /= (float)factor;
    SF_TRY(sf_solid_allocate(tree, error));

    const int margin[2] = {(int)(SF_CONTEXT_MARGIN / scan->spacing[0]),
                           (int)(SF_CONTEXT_MARGIN / scan->spacing[1])};
    const sf_tiles tiles = sf_tiles_over(tree->box, margin, scan->size);
    /* A generated slice costs about three times what a real one does. */
    const double real_end = call->progress.to + (1 - call->progress.to) / (3 * factor - 2);
    const sf_pass real = {tiles, first, last + 1, true, real_end, segment_real, self};
    const sf_pass generated = {
        tiles, first * (factor - 1), last * (factor - 1), false, 1, segment_generated, self};
    SF_TRY(sf_pass_run(call, &real, error));
    return sf_pass_run(call, &generated, error);
}

static slicefill_status find_tree(segmenting *self, slicefill_error *error) {
    sf_denser *call = &self->call;
    slicefill_summary *summary = &call->summary;
    SF_TRY(take_liver(self, error));
    if (summary->liver_mm3) {
        SF_TRY(sf_liver_median(call, &self->liver, &self->median, error));
        SF_TRY(sf_liver_widen(call->team, &self->liver, TARGETS[self->target].closing,
                              TARGETS[self->target].margin, &self->wide, error));
        SF_TRY(segment(self, error));
        bool has_bridges;
        SF_TRY(sf_bridges_build(call->team, &self->tree, &has_bridges, error));
        SF_TRY(sf_pieces_keep(call->team, &self->tree, SF_KEEP_ALL, SF_SPECK, &summary->pieces,
                              error));
        summary->tree_mm3 = sf_solid_mm3(&self->tree);
        if (!summary->pieces)
            sf_denser_note(call, "no %s were found in the liver", TARGETS[self->target].name);
        else if (has_bridges)
            sf_denser_note(call, "faint gaps were bridged, and a bridge can hide a true stricture");
    }
    return sf_solid_write(call->team, &self->tree, &call->output, error);
}

static void note_unusual_scan(sf_denser *call) {
    const sf_scan *scan = &call->scan;
    if (scan->gain != 1 || scan->offset != 0)
        sf_denser_note(call,
                       "the scan is not in Hounsfield units; its values %.6g to %.6g were "
                       "taken as -160 to 240 HU",
                       (-160 - scan->offset) / scan->gain, (240 - scan->offset) / scan->gain);
    const double *mm = scan->spacing;
    if (!call->options.model &&
        (fmin(mm[0], mm[1]) < FINEST_PIXEL || fmax(mm[0], mm[1]) > COARSEST_PIXEL))
        sf_denser_note(call,
                       "the pixels are %.3g x %.3g mm, and the shipped model is less accurate "
                       "outside %g to %g mm; resample the scan within its slices",
                       mm[0], mm[1], FINEST_PIXEL, COARSEST_PIXEL);
}

slicefill_status slicefill_ducts(slicefill_context *context, const slicefill_volume *scan,
                                 const slicefill_volume *output,
                                 const slicefill_denser_options *options,
                                 slicefill_summary *summary, slicefill_error *error) {
    segmenting self = {0};
    sf_denser *call = &self.call;
    SF_TRY(sf_denser_begin(call, context, scan, output, options, summary, error));
    SF_TRY(check_options(&self, scan, error));
    SF_TRY(sf_denser_prepare(call, scan, SF_PART_COUNT, call->options.factor, error));
    if (call->options.upsampled) {
        self.upsampled = call->scan;
        self.upsampled.voxels = sf_volume_across(call->options.upsampled, call->grid.axis);
    }
    note_unusual_scan(call);
    call->summary.validation = call->options.model ? GIVEN_MODEL SHIPPED_MODEL : SHIPPED_MODEL;
    const slicefill_status status = find_tree(&self, error);
    free(self.liver.voxels);
    free(self.wide.voxels);
    free(self.tree.voxels);
    return status == SLICEFILL_OK ? sf_denser_end(call, summary, error) : status;
}

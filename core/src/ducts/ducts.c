/* The trees of ducts and vessels in a liver, on the denser grid. */
#include "base/status.h"
#include "base/volume.h"
#include "ducts/labels.h"
#include "ducts/liver_search.h"
#include "ducts/report.h"
#include "ducts/tuning.h"

#include <stdlib.h>
#include <string.h>

/* mm. Outside these, the spacing is in another unit or the subject is no human liver. */
static const double FINEST_SPACING = 0.1, COARSEST_SPACING = 50;

#define GIVEN_MODEL "The model file that was given is only as good as its maker's checks. "
#define SHIPPED_MODEL                                                                              \
    "The shipped model has been checked on real vessels and on simulated ducts, never on real "    \
    "ducts."
#define NEEDS_CT                                                                                   \
    "the shipped model finds trees only in CT, since bile is not dark on MR as it is there"

typedef struct {
    sf_denser call;
    sf_solid liver; /* on the scan's grid */
    sf_liver_doubt doubt;
    sf_evidence evidence;
    sf_tree trees[2];
    double label_mm3[SF_LABEL_END];
    sf_tree_results results;
    char *report;
} segmenting;

static slicefill_status check_options(segmenting *self, const slicefill_volume *scan,
                                      slicefill_error *error) {
    const slicefill_denser_options *options = &self->call.options;
    for (int axis = 0; axis < 3; axis++)
        if (options->spacing[axis] < FINEST_SPACING || options->spacing[axis] > COARSEST_SPACING)
            return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                           "the spacing of a liver's scan must be from %g to %g mm, not %g",
                           FINEST_SPACING, COARSEST_SPACING, options->spacing[axis]);
    const char *target = options->target ? options->target : "ducts";
    self->results.tree_count = strcmp(target, "both") == 0 ? 2 : 1;
    self->trees[0].is_ducts = self->results.tree_count == 2 || strcmp(target, "ducts") == 0;
    if (!self->trees[0].is_ducts && strcmp(target, "vessels") != 0)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       "there is no target \"%.64s\"; choose from ducts, vessels, both", target);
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

/* This comes before any other note, since all else rests on the liver. */
static void judge_liver(segmenting *self) {
    sf_denser *call = &self->call;
    const double mm3 = call->summary.liver_mm3;
    const char *remedy = call->options.mask ? "check the mask" : "check it, or give a mask";
    const char **doubt = &self->results.liver_doubt;
    if (!mm3) {
        *doubt = "no liver was found";
        sf_denser_note(call, "%s, so the tree is empty; give a mask of the liver", *doubt);
        return;
    }
    if (mm3 < SF_LIVER_USUAL_LEAST || mm3 > SF_LIVER_USUAL_MOST) {
        *doubt = "the liver has an unusual volume";
        sf_denser_note(call, "%s, %.0f mL; %s", *doubt, mm3 / 1000, remedy);
    } else if (self->doubt.share > SF_LIVER_MOST_DOUBT) {
        *doubt = "the liver's outline is doubtful";
        sf_denser_note(call, "%s, so branches may be missing or false; %s", *doubt, remedy);
    }
    if (call->options.mask) {
        const sf_solid extent = sf_solid_extent(&self->liver);
        self->doubt.at[0] = (extent.box.u0 + extent.box.u1) / 2;
        self->doubt.at[1] = (extent.box.v0 + extent.box.v1) / 2;
        self->doubt.at[2] = (extent.first + extent.end) / 2;
    }
    self->results.doubted_at = self->doubt.at;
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
        SF_TRY(sf_denser_load_liver_finder(call, error));
        SF_TRY(sf_liver_find(call, 0.15, &self->liver, &self->doubt, error));
    }
    call->summary.liver_mm3 = sf_solid_mm3(&self->liver);
    if (call->options.mask && !call->summary.liver_mm3)
        return SF_FAIL(error, SLICEFILL_BAD_LABELS, "the mask is empty");
    judge_liver(self);
    if (!call->options.liver)
        return SLICEFILL_OK;
    const slicefill_volume liver = sf_volume_across(call->options.liver, call->grid.axis);
    return sf_solid_write(call->team, &self->liver, &liver, error);
}

/* The first tree's search takes in the second's. */
static slicefill_status gather_evidence(segmenting *self, slicefill_error *error) {
    sf_denser *call = &self->call;
    sf_tissue tissue;
    SF_TRY(sf_liver_tissue(call, &self->liver, &tissue, error));
    if (!call->options.model &&
        (tissue.median < SF_LIVER_DARKEST || tissue.median > SF_LIVER_BRIGHTEST))
        return SF_FAIL(error, SLICEFILL_BAD_IMAGE,
                       "the liver would have %.0f HU, so the scan is MR or the liver lies "
                       "elsewhere; " NEEDS_CT,
                       tissue.median);
    for (sf_tree *tree = self->trees; tree < self->trees + self->results.tree_count; tree++) {
        *tree = (sf_tree){call, &self->evidence, tree->is_ducts, tissue, .searched.voxels = NULL};
        SF_TRY(sf_liver_widen(call->team, &self->liver, tree->is_ducts ? SF_DUCT_CLOSING : 0,
                              tree->is_ducts ? SF_DUCT_MARGIN : 0, &tree->searched, error));
        if (tree->is_ducts)
            SF_TRY(sf_liver_widen(call->team, &self->liver, 0, 0, &tree->liver, error));
    }
    SF_TRY(sf_evidence_gather(call, &self->trees->searched, tissue.median, self->trees->is_ducts,
                              &self->evidence, error));
    for (sf_tree *tree = self->trees; tree < self->trees + self->results.tree_count; tree++)
        SF_TRY(sf_tree_begin(tree, error));
    return SLICEFILL_OK;
}

/* Veins go where the first tree is not. */
static void combine_labels(segmenting *self) {
    const sf_solid *labels = &self->trees->labels;
    const sf_centreline *veins = &self->trees[1].line, *own = &self->trees->line;
    const double mm3 = sf_solid_voxel_mm3(labels);
    for (int node = 0; node < own->graph.count; node++)
        self->label_mm3[*sf_node_voxel(&own->graph, node)] += mm3;
    for (int node = 0; node < veins->graph.count; node++) {
        uint8_t *voxel = labels->voxels + sf_node_index(&veins->graph, node);
        if (*voxel || *sf_node_voxel(&veins->graph, node) != SF_LABEL_OPEN)
            continue;
        *voxel = SF_LABEL_VEINS;
        self->label_mm3[SF_LABEL_VEINS] += mm3;
    }
}

static slicefill_status build_trees(void *shared, size_t only_task, sf_worker *worker) {
    (void)only_task;
    segmenting *self = shared;
    for (int i = 0; i < self->results.tree_count && self->call.summary.liver_mm3; i++)
        sf_tree_build(&worker->scratch, &self->trees[i]);
    combine_labels(self);
    self->report = sf_tree_report(&self->results);
    return self->report ? SLICEFILL_OK : SF_NO_MEMORY(&worker->error);
}

static slicefill_status find_trees(segmenting *self, slicefill_error *error) {
    sf_denser *call = &self->call;
    const sf_scan *scan = &call->scan;
    /* Another model may have been taught MR. */
    const bool is_ct = sf_scan_is_ct(scan);
    if (!is_ct && !call->options.model)
        return SF_FAIL(error, SLICEFILL_BAD_IMAGE,
                       "the scan's values are those of MR, and not Hounsfield units or a window "
                       "of them; " NEEDS_CT);
    SF_TRY(take_liver(self, error));
    if (!is_ct)
        sf_denser_note(call, "the scan seems to be MR, so the tree is wrong unless the model was "
                             "trained on such scans");
    if (scan->gain != 1 || scan->offset != 0)
        sf_denser_note(call,
                       "the scan is not in Hounsfield units; its values %.6g to %.6g were "
                       "taken as -160 to 240 HU",
                       (-160 - scan->offset) / scan->gain, (240 - scan->offset) / scan->gain);
    if (call->summary.liver_mm3)
        SF_TRY(gather_evidence(self, error));
    SF_TRY(sf_parallel_for(call->team, 1, build_trees, self, error));
    call->summary.tree_mm3 = self->label_mm3[SF_LABEL_OPEN];
    call->summary.pieces = self->trees->pieces;
    if (call->summary.liver_mm3 && !call->summary.pieces)
        sf_denser_note(call, "no %s were found in the liver",
                       self->trees->is_ducts ? "ducts" : "vessels");
    return sf_solid_write(call->team, &self->trees->labels, &call->output, error);
}

slicefill_status slicefill_ducts(slicefill_context *context, const slicefill_volume *scan,
                                 const slicefill_volume *output,
                                 const slicefill_denser_options *options,
                                 slicefill_summary *summary, slicefill_error *error) {
    segmenting self = {0};
    sf_denser *call = &self.call;
    self.results = (sf_tree_results){call, self.trees, .label_mm3 = self.label_mm3};
    SF_TRY(sf_denser_begin(call, context, scan, output, options, summary, error));
    SF_TRY(check_options(&self, scan, error));
    SF_TRY(sf_denser_prepare(call, scan, SF_SEGMENT_GENERATED + 1, call->options.factor, error));
    call->summary.validation = call->options.model ? GIVEN_MODEL SHIPPED_MODEL : SHIPPED_MODEL;
    const slicefill_status status = find_trees(&self, error);
    free(self.liver.voxels);
    sf_evidence_free(&self.evidence);
    for (int i = 0; i < 2; i++) {
        free(self.trees[i].liver.voxels);
        free(self.trees[i].searched.voxels);
        free(self.trees[i].labels.voxels);
    }
    call->summary.report = sf_context_keep_report(context, self.report);
    return status == SLICEFILL_OK ? sf_denser_end(call, summary, error) : status;
}

#include "report/findings.h"

#include "plan/tuning.h"

#include <float.h>
#include <stdlib.h>

static const struct {
    const char *code, *remedy, *what;
} kinds[] = {
    [SF_FOUND_SLIP] = {"slip", "erase", "a speck, which is kept but not taken for a contour"},
    [SF_FOUND_PASSED_OVER] = {"partly-painted", "review",
                              "the slice is only partly painted, and was filled around that"},
    [SF_FOUND_DENT] = {"partly-painted", "draw",
                       "the contour is far smaller than those around it, and may be unfinished"},
    [SF_FOUND_LONE_CONTOUR] = {"not-joined", "join", "a contour that is joined to no other"},
    [SF_FOUND_GAP_LEFT] = {"not-joined", "join",
                           "not filled, as the two sides seem to be separate things"},
    [SF_FOUND_DOUBTFUL_JOIN] = {"doubtful", "review",
                                "filled, though the two sides may be separate things"},
    [SF_FOUND_LEAP] = {"doubtful", "draw", "a long gap between contours that differ much"},
    [SF_FOUND_SPARSE] = {"doubtful", "draw",
                         "its contours hardly overlap from one drawn slice to the next"},
    [SF_FOUND_DOUBT] = {"doubtful", "draw", "the network is unsure of the outline"},
    [SF_FOUND_OUT_OF_REACH] = {"blunt-end", "draw",
                               "it was extended as far as is allowed, and may go on"},
    [SF_FOUND_BLUNT_END] = {"blunt-end", "extend",
                            "it ends bluntly, so its tip is probably not drawn"},
    [SF_FOUND_NOT_EXTENDED] = {"blunt-end", "draw",
                               "it ends at a large contour, but was not seen to go on"},
    [SF_FOUND_TILT] = {"tilted", "align",
                       "not filled, as it is drawn on planes tilted against the voxel grid"},
    [SF_FOUND_BLOCKED] = {"blocked", "over", "another structure is in the way"},
    [SF_FOUND_EMPTY] = {"pieces-changed", "draw", "left empty, which breaks it in two"},
    [SF_FOUND_MORE_PIECES] = {"pieces-changed", "draw",
                              "what was drawn as one piece came out as several"},
    [SF_FOUND_FEWER_PIECES] = {"pieces-changed", "review", "separate parts have run together"},
    [SF_FOUND_OPEN_WALL] = {"wall-opened", "draw",
                            "a wall that is closed on both drawn slices has opened"},
};

void sf_check_plan(const slicefill_plan *plan, const sf_label_plan *label, sf_findings *findings) {
    const sf_stack *first = &label->stacks[0];
    for (int i = 0; i < first->findings.count; i++)
        sf_findings_add(findings, first->findings.items[i]);
    if (label->tilt) {
        sf_finding tilt = {SF_FOUND_TILT,
                           1,
                           first->axis,
                           label->extent.low[first->axis],
                           label->extent.high[first->axis] - 1,
                           .voxels = 0};
        for (int axis = 0; axis < 3; axis++)
            tilt.at[axis] = (label->extent.low[axis] + label->extent.high[axis] - 1) / 2;
        sf_findings_add(findings, tilt);
        return;
    }
    for (size_t i = label->first_gap; i < label->first_gap + label->gap_count; i++) {
        const sf_gap_place *place = &plan->places[i];
        const sf_stack_gap *gap = place->gap;
        /* Nobody expects two finished things to be joined, unless they nearly were. */
        if (plan->gaps[i].verdict == SLICEFILL_GAP_FILL || gap->verdict == SLICEFILL_GAP_FILL ||
            (gap->is_between_finished && gap->logit < SF_DOUBTFUL_LOGIT))
            continue;
        const float weight = 0.5f + sf_sigmoid(sf_clampf(gap->logit, -SF_SURE_LOGIT, 0));
        sf_findings_add(findings, sf_gap_finding(place->stack, gap, SF_FOUND_GAP_LEFT, weight));
    }
}

json_t *sf_cc_json(const slicefill_plan *plan, double voxels) {
    const double cc = voxels * plan->spacing[0] * plan->spacing[1] * plan->spacing[2] / 1000;
    return json_real(fmin(cc, DBL_MAX));
}

json_t *sf_finding_json(const slicefill_plan *plan, int64_t label, const sf_finding *finding) {
    return json_pack("{s:s,s:s,s:s,s:f,s:I,s:i,s:i,s:i,s:[iii],s:o*,s:o*}", "code",
                     kinds[finding->kind].code, "what", kinds[finding->kind].what, "remedy",
                     kinds[finding->kind].remedy, "weight", (double)finding->weight, "label",
                     (json_int_t)label, "axis", finding->axis, "first", finding->first, "last",
                     finding->last, "at", finding->at[0], finding->at[1], finding->at[2], "cc",
                     finding->voxels > 0 ? sf_cc_json(plan, finding->voxels) : NULL, "blocked_by",
                     finding->blocked_by ? json_integer(finding->blocked_by) : NULL);
}

json_t *sf_missing_scan_json(void) {
    return json_pack("{s:s,s:s,s:s,s:f}", "code", "no-scan", "what",
                     "filled from the contours alone, with no scan", "remedy", "scan", "weight",
                     0.1);
}

typedef struct {
    json_t *json;
    double weight;
    size_t place;
} ranked;

static int gravest_first(const void *a, const void *b) {
    const ranked *x = a, *y = b;
    if (x->weight != y->weight)
        return x->weight > y->weight ? -1 : 1;
    return x->place < y->place ? -1 : 1;
}

void sf_findings_sort(sf_arena *arena, json_t *findings) {
    const size_t count = json_array_size(findings);
    ranked *order = SF_NEW(arena, ranked, count);
    for (size_t i = 0; i < count; i++) {
        json_t *json = json_incref(json_array_get(findings, i));
        order[i] = (ranked){json, json_real_value(json_object_get(json, "weight")), i};
    }
    qsort(order, count, sizeof *order, gravest_first);
    for (size_t i = 0; i < count; i++)
        json_array_set_new(findings, i, order[i].json);
}

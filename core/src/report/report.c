/* The plan, and what a run made of it, as JSON (docs/report.md). */
#include "base/status.h"
#include "base/volume.h"
#include "context.h"
#include "plan/places.h"
#include "plan/plan.h"
#include "plan/tips.h"
#include "record/making.h"
#include "report/findings.h"
#include "report/gains.h"
#include "report/result_checks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const slicefill_plan *plan;
    const sf_runs *output; /* NULL before a run */
    json_t *root;
    sf_findings findings; /* of the label being described */
    bool incomplete;      /* Jansson ran out of memory */
} report_state;

static const struct {
    const char *name, *reason;
} verdicts[] = {
    [SLICEFILL_GAP_FILL] = {"fill", NULL},
    [SLICEFILL_GAP_APART] = {"apart", "the contours on its two sides lie apart"},
    [SLICEFILL_GAP_TAPERS] = {"tapers", "the structure tapers to an end before it gets across"},
    [SLICEFILL_GAP_TOO_LONG] = {"too-long", "the gap is far longer than what is drawn beside it"},
    [SLICEFILL_GAP_TILTED] = {"tilted", "the contours are tilted"},
    [SLICEFILL_GAP_DECLINED] = {"declined", "the caller left it out"},
    [SLICEFILL_GAP_INTERRUPTED] = {"interrupted",
                                   "the scan shows that the structure does not go on"},
};

/* Both hand `value` over to its parent, and return it for further filling. */
static json_t *append(report_state *report, json_t *array, json_t *value) {
    bool failed = json_array_append_new(array, value);
    report->incomplete |= failed;
    return failed ? NULL : value;
}

static json_t *set(report_state *report, json_t *object, const char *key, json_t *value) {
    bool failed = json_object_set_new(object, key, value);
    report->incomplete |= failed;
    return failed ? NULL : value;
}

/* A label's note is `what` and then `rest`. Returns its cause, from which a host can reword it. */
static json_t *note(report_state *report, json_t *label, const char *code, const char *what,
                    const char *rest) {
    append(report, json_object_get(label, "notes"), json_pack("s+", what, rest));
    return append(report, json_object_get(label, "causes"),
                  json_pack("{s:s,s:s}", "code", code, "what", what));
}

static json_t *gap_note(report_state *report, json_t *label, const slicefill_gap *gap,
                        const char *code, const char *result, const char *why) {
    char what[64], rest[160];
    if (gap->high - gap->low == 2)
        snprintf(what, sizeof what, "slice %d %s", gap->low + 1, result);
    else
        snprintf(what, sizeof what, "slices %d-%d %s", gap->low + 1, gap->high - 1, result);
    snprintf(rest, sizeof rest, ": %s", why);
    return note(report, label, code, what, rest);
}

static json_t *slice_entry(const sf_profile *filled, int slice) {
    json_t *checksum = json_sprintf("%016" PRIx64, sf_profile_checksum(filled, slice));
    return json_pack("{s:i,s:o}", "slice", slice, "checksum", checksum);
}

/* Where planes cross, a refill must be able to tell every slice that has changed. */
static void describe_other_slices(report_state *report, const sf_profile *filled, json_t *axis) {
    const json_t *generated = json_object_get(axis, "generated");
    json_t *others = set(report, axis, "other_slices", json_array());
    size_t next = 0;
    for (int slice = filled->first; slice < filled->end; slice++) {
        const json_t *entry;
        while ((entry = json_object_get(json_array_get(generated, next), "slice")) &&
               json_integer_value(entry) < slice)
            next++;
        if (!entry || json_integer_value(entry) != slice)
            append(report, others, slice_entry(filled, slice));
    }
}

static void describe_generated(report_state *report, const sf_gains *gains, const sf_profile *drawn,
                               const sf_profile *filled, json_t *axis) {
    json_t *list = set(report, axis, "generated", json_array());
    for (int slice = gains->first; slice < gains->end; slice++) {
        const sf_slice_gain *own = &gains->slices[slice - gains->first];
        /* A slice that held the label without being listed must not be cleared by a refill. */
        if (!own->gaps || (report->plan->slices_listed && sf_profile_area(drawn, slice)))
            continue;
        json_t *entry = append(report, list, slice_entry(filled, slice));
        if (own->has_doubt)
            set(report, entry, "doubt",
                json_real((own->doubt.wrong + 1e-3) / (own->doubt.sizes + 1e-3)));
    }
}

static void describe_gap(report_state *report, size_t index, int64_t gained, json_t *axis,
                         json_t *label) {
    const slicefill_gap *gap = &report->plan->gaps[index];
    const sf_gap_place *place = &report->plan->places[index];
    const size_t verdict =
        (size_t)gap->verdict <= SLICEFILL_GAP_INTERRUPTED ? gap->verdict : SLICEFILL_GAP_DECLINED;
    json_t *entry = append(report, json_object_get(axis, "gaps"),
                           json_pack("{s:i,s:i,s:s}", "low", gap->low, "high", gap->high, "verdict",
                                     verdicts[verdict].name));
    if (verdict != SLICEFILL_GAP_FILL)
        gap_note(report, label, gap, verdicts[verdict].name, "not filled",
                 verdicts[verdict].reason);
    if (!report->output)
        return;
    set(report, entry, "filled_voxels", json_integer(gained));
    const sf_drawn *ends = place->gap->ends;
    if (place->blocked_by)
        set(report, entry, "blocked_by", json_integer(place->blocked_by));
    if (place->blocked_by && 2 * gained < ends[0].area && 2 * gained < ends[1].area) {
        char why[128];
        snprintf(why, sizeof why, "label %" PRId64 " is in the way; allow painting over it",
                 place->blocked_by);
        json_t *cause =
            gap_note(report, label, gap, "blocked", gained ? "hardly filled" : "not filled", why);
        set(report, cause, "blocked_by", json_integer(place->blocked_by));
        sf_finding blocked = sf_gap_finding(place->stack, place->gap, SF_FOUND_BLOCKED, 0.9f);
        blocked.blocked_by = place->blocked_by;
        sf_findings_add(&report->findings, blocked);
    } else if (verdict == SLICEFILL_GAP_FILL && !gained) {
        gap_note(report, label, gap, "empty", "left empty",
                 "the method found nothing there, or another label fitted better");
        if (ends[0].area && ends[1].area)
            sf_findings_add(&report->findings,
                            sf_gap_finding(place->stack, place->gap, SF_FOUND_EMPTY, 0.7f));
    }
}

static void describe_tip(report_state *report, size_t index, const sf_gains *gains, int64_t gained,
                         json_t *axis) {
    const slicefill_gap *gap = &report->plan->gaps[index];
    const sf_gap_place *place = &report->plan->places[index];
    const sf_tip *tip = place->gap->tip;
    if (gap->verdict != SLICEFILL_GAP_FILL)
        return;
    const int way = tip->side ? -1 : 1, from = tip->side ? gap->high : gap->low;
    const int reach = from + way * sf_gap_hidden_slices(place->gap);
    json_t *tips = json_object_get(axis, "tips");
    json_t *entry = append(report, tips ? tips : set(report, axis, "tips", json_array()),
                           json_pack("{s:i,s:i}", "drawn", from, "reach", reach));
    if (!report->output)
        return;
    int to = reach;
    while (to != from && !sf_gap_reaches(gains, gap, place, to))
        to -= way;
    set(report, entry, "to", json_integer(to));
    set(report, entry, "filled_voxels", json_integer(gained));
    sf_check_tip(place, to, gained, &report->findings);
}

static void list_findings(report_state *report, int64_t label) {
    for (int i = 0; i < report->findings.count; i++)
        append(report, json_object_get(report->root, "findings"),
               sf_finding_json(report->plan, label, &report->findings.items[i]));
    report->incomplete |= report->findings.is_incomplete;
    report->findings.count = 0;
}

static bool has_only_tips(const sf_label_plan *label) {
    const sf_stack *stack = &label->stacks[0];
    for (int i = 0; i < stack->gap_count; i++)
        if (!stack->gaps[i].tip)
            return false;
    return label->stack_count == 1;
}

static const char *why_no_gaps(const slicefill_plan *plan, const sf_label_plan *label) {
    if (label->gap_count)
        return "no gaps, and it was not found to go on beyond what is drawn";
    if (label->stack_count > 1)
        return "no gaps: it needs two slices drawn across one axis";
    if (label->stacks[0].count > 1)
        return "no gaps: every slice from its first to its last is drawn, at least in part";
    return plan->slices_listed ? "it needs two slices, and fewer of those listed hold it"
                               : "it needs two slices, and only one is drawn";
}

/* Drawing a slice takes most of its gap's error away, and most where that error is centred. */
static void suggest(report_state *report, const sf_label_plan *label, int64_t voxels,
                    json_t *entry) {
    const slicefill_gap *worst = NULL;
    double most = 0;
    int slice = 0;
    for (size_t i = label->first_gap; i < label->first_gap + label->gap_count; i++) {
        const slicefill_gap *gap = &report->plan->gaps[i];
        const sf_doubt *doubts = report->plan->places[i].doubts;
        const int hidden = gap->high - gap->low - 1;
        double wrong = 0, moment = 0;
        for (int j = 0; doubts && j < hidden; j++) {
            wrong += doubts[j].wrong;
            moment += doubts[j].wrong * j;
        }
        const double removed = wrong * (0.5 + 0.5 / hidden);
        if (removed > most) {
            most = removed;
            worst = gap;
            slice = gap->low + 1 + (int)lround(moment / wrong);
        }
    }
    if (!worst || !voxels)
        return;
    const double gain = fmin(most / (2 * (double)voxels), 1);
    json_t *next = set(report, entry, "next_slice",
                       json_pack("{s:I,s:i,s:i,s:f}", "label", (json_int_t)worst->label, "axis",
                                 worst->axis, "slice", slice, "dice_gain", gain));
    if (gain >
        json_real_value(json_object_get(json_object_get(report->root, "next_slice"), "dice_gain")))
        set(report, report->root, "next_slice", json_incref(next));
}

static int64_t describe_label(report_state *report, const sf_label_plan *label, sf_arena *arena) {
    const sf_label_runs *drawn = label->label, none = {.along = drawn->along};
    const sf_label_runs *filled =
        report->output ? sf_runs_find(report->output, drawn->value) : NULL;
    filled = filled ? filled : &none;
    const sf_extent extent = sf_extent_of(filled);
    const int64_t gained = extent.voxels - sf_shared_voxels(drawn, filled);
    json_t *entry = append(report, json_object_get(report->root, "labels"),
                           json_pack("{s:I}", "label", (json_int_t)drawn->value));
    const slicefill_plan *plan = report->plan;
    const double excess = sf_places_excess(plan->slice_places, plan->size, drawn);
    set(report, entry, "drawn_cc", sf_cc_json(plan, (double)label->extent.voxels + excess));
    sf_check_plan(report->plan, label, &report->findings);
    if (report->output) {
        set(report, entry, "filled_voxels", json_integer(gained));
        const double more = sf_places_excess(plan->slice_places, plan->size, filled) - excess;
        set(report, entry, "filled_cc",
            sf_cc_json(plan, gained ? fmax((double)gained + more, 0) : 0));
        if (label->stack_count == 1)
            sf_check_result(arena, report->plan, label, filled, &report->findings);
        suggest(report, label, extent.voxels, entry);
    }
    set(report, entry, "notes", json_array());
    set(report, entry, "causes", json_array());
    json_t *axes = set(report, entry, "axes", json_array());
    if (label->tilt) {
        char what[96];
        snprintf(what, sizeof what,
                 "it is drawn on planes tilted about %d degrees against the voxel grid",
                 (int)ceil(label->tilt));
        note(report, entry, "tilted-planes", what,
             "; align the view with the grid, or resample the scan, and draw again");
    } else if (!label->gap_count || (report->output && !gained && has_only_tips(label))) {
        note(report, entry, "no-gaps", why_no_gaps(report->plan, label), "");
    }

    size_t gap = label->first_gap;
    for (const sf_stack *stack = label->stacks; stack < label->stacks + label->stack_count;
         stack++) {
        json_t *axis = append(report, axes,
                              json_pack("{s:i,s:[],s:[]}", "axis", stack->axis, "drawn", "gaps"));
        const sf_profile before = sf_profile_of(arena, drawn, &label->extent, stack->axis);
        const sf_profile after = sf_profile_of(arena, filled, &extent, stack->axis);
        json_t *cleared = NULL;
        for (int i = 0; i < stack->count; i++) {
            append(report, json_object_get(axis, "drawn"), json_integer(stack->slices[i]));
            if (!sf_profile_area(&before, stack->slices[i])) {
                cleared = cleared ? cleared : set(report, axis, "cleared", json_array());
                append(report, cleared, json_integer(stack->slices[i]));
            }
        }
        const sf_gains gains =
            sf_gains_of(arena, report->plan, gap, stack->gap_count, &before, &after);
        for (int i = 0; i < stack->gap_count; i++, gap++)
            if (stack->gaps[i].tip)
                describe_tip(report, gap, &gains, gains.by_gap[i], axis);
            else
                describe_gap(report, gap, gains.by_gap[i], axis, entry);
        if (report->output)
            describe_generated(report, &gains, &before, &after, axis);
        if (report->output && label->stack_count > 1)
            describe_other_slices(report, &after, axis);
    }
    list_findings(report, drawn->value);
    return gained;
}

static slicefill_status describe(void *shared, size_t index, sf_worker *worker) {
    (void)index;
    report_state *report = shared;
    const slicefill_plan *plan = report->plan;
    json_t *root = report->root =
        json_pack("{s:i,s:[iii]}", "version", SF_REPORT_VERSION, "size", (int)plan->size[0],
                  (int)plan->size[1], (int)plan->size[2]);
    json_t *total = NULL;
    if (report->output) {
        set(report, root, "method", json_string(plan->method));
        set(report, root, "backend", json_pack("s?", plan->backend));
        total = set(report, root, "filled_voxels", json_integer(0));
    }
    json_t *findings = set(report, root, "findings", json_array());
    json_t *notes = set(report, root, "notes", json_array());
    set(report, root, "labels", json_array());
    if (report->output && *plan->gpu_note.message)
        append(report, notes, json_string(plan->gpu_note.message));
    if (!plan->runs.count)
        append(report, notes, json_string("nothing is drawn: every voxel is 0"));
    for (size_t i = 0; i < plan->absent_count; i++)
        append(report, notes,
               json_sprintf("label %" PRId64 " is not drawn anywhere", plan->absent[i]));
    for (size_t i = 0; i < plan->runs.count; i++) {
        sf_arena_mark mark = worker->scratch.top;
        if (plan->labels[i].stack_count)
            json_integer_set(total, json_integer_value(total) +
                                        describe_label(report, &plan->labels[i], &worker->scratch));
        worker->scratch.top = mark;
    }
    if (json_integer_value(total) && !plan->had_image)
        append(report, findings, sf_missing_scan_json());
    sf_findings_sort(&worker->scratch, findings);
    return report->incomplete ? SF_NO_MEMORY(&worker->error) : SLICEFILL_OK;
}

slicefill_status slicefill_plan_report(slicefill_context *context, slicefill_plan *plan,
                                       const slicefill_volume *output, const char **json,
                                       slicefill_error *error) {
    const sf_team team = sf_context_team(context);
    sf_runs filled = {0};
    report_state report = {.plan = plan, .output = output ? &filled : NULL};
    slicefill_status status = SLICEFILL_OK;
    if (output) {
        if (!plan->method)
            return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the plan has not been run");
        SF_TRY(sf_volume_check(output, "the output", plan->size, SLICEFILL_BAD_OPTION, error));
        int along = plan->runs.count ? plan->runs.labels[0].along : sf_fastest_axis(output);
        status = sf_runs_scan(team, output, along, &filled, error);
    }
    if (status == SLICEFILL_OK)
        status = sf_parallel_for(team, 1, describe, &report, error);
    if (status == SLICEFILL_OK && output)
        status =
            sf_record_make(plan->refill, team, &plan->runs, &filled, output, report.root, error);
    if (status == SLICEFILL_OK) {
        free(plan->report);
        *json = plan->report = json_dumps(report.root, JSON_INDENT(1) | JSON_REAL_PRECISION(4));
        status = plan->report ? SLICEFILL_OK : SF_NO_MEMORY(error);
    }
    json_decref(report.root);
    free(report.findings.items);
    sf_runs_free(&filled);
    return status;
}

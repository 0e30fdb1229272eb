#include "plan/plan.h"

#include "base/status.h"
#include "base/volume.h"
#include "context.h"
#include "plan/detect.h"
#include "plan/places.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The lists of the options that name a label. */
enum { SELECTED = 1, JOINED = 2, EXCLUDED = 4 };

typedef struct {
    slicefill_plan *plan;
    const slicefill_options *options;
    const slicefill_volume *labels;
    sf_refill *refill; /* of a first attempt, or NULL */
    bool *listed;      /* by slice */
    uint8_t *wishes;   /* by label */
    slicefill_link_sink sink;
    void *sink_user;
} plan_state;

slicefill_status sf_options_read(const slicefill_options *given, slicefill_options *options,
                                 slicefill_error *error) {
    const size_t first_release = offsetof(slicefill_options, scan);
    *options = (slicefill_options)SLICEFILL_OPTIONS_INIT;
    if (!given)
        return SLICEFILL_OK;
    if (given->struct_size < first_release)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       "the options do not start from SLICEFILL_OPTIONS_INIT");
    if (given->struct_size > sizeof *options)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the options are those of a newer slicefill");
    memcpy(options, given, given->struct_size);
    options->struct_size = sizeof *options;
    return SLICEFILL_OK;
}

static slicefill_status check_options(const slicefill_options *options, const int64_t size[3],
                                      slicefill_error *error) {
    const double *spacing = options->spacing, most_uneven = 1e4;
    for (int axis = 0; axis < 3; axis++)
        if (!(spacing[axis] > 0) || !isfinite(spacing[axis]))
            return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the spacing must be positive, not %g",
                           spacing[axis]);
    if (fmax(spacing[0], fmax(spacing[1], spacing[2])) >
        fmin(spacing[0], fmin(spacing[1], spacing[2])) * most_uneven)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       "the spacing differs more than %g times between axes", most_uneven);
    if (options->axis < SLICEFILL_FIND_AXIS || options->axis > 2)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "there is no axis %d", options->axis);
    int64_t end = 0;
    for (int axis = 0; axis < 3; axis++)
        if ((options->axis == axis || options->axis == SLICEFILL_FIND_AXIS) && size[axis] > end)
            end = size[axis];
    for (size_t i = 0; i < options->slice_count; i++)
        if (options->slices[i] < 0 || options->slices[i] >= end)
            return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                           "slice %" PRId64 " is outside the volume, whose last is %" PRId64,
                           options->slices[i], end - 1);
    return SLICEFILL_OK;
}

static void mark_labels(plan_state *planning, const int64_t *values, size_t count, uint8_t wish) {
    slicefill_plan *plan = planning->plan;
    for (size_t i = 0; i < count; i++) {
        const sf_label_runs *label = sf_runs_find(&plan->runs, values[i]);
        if (label)
            planning->wishes[label - plan->runs.labels] |= wish;
        else if (wish == SELECTED || (wish == JOINED && !planning->options->label_count))
            plan->absent[plan->absent_count++] = values[i];
    }
}

static bool read_lists(plan_state *planning) {
    const slicefill_options *options = planning->options;
    slicefill_plan *plan = planning->plan;
    if (options->slice_count) {
        planning->listed = calloc(SLICEFILL_MAX_SIZE, sizeof(bool));
        if (!planning->listed)
            return false;
        for (size_t i = 0; i < options->slice_count; i++)
            planning->listed[options->slices[i]] = true;
    }
    planning->wishes = calloc(plan->runs.count + 1, 1);
    plan->absent = malloc((options->label_count + options->join_count + 1) * sizeof *plan->absent);
    if (!planning->wishes || !plan->absent)
        return false;
    mark_labels(planning, options->labels, options->label_count, SELECTED);
    mark_labels(planning, options->join, options->join_count, JOINED);
    mark_labels(planning, options->exclude, options->exclude_count, EXCLUDED);
    return true;
}

static slicefill_status plan_label(void *shared, size_t index, sf_worker *worker) {
    const plan_state *planning = shared;
    slicefill_plan *plan = planning->plan;
    sf_label_plan *label = &plan->labels[index];
    sf_label_runs *runs = label->label = &plan->runs.labels[index];
    const uint8_t wishes = planning->wishes[index];
    if (wishes & EXCLUDED || (planning->options->label_count && !(wishes & SELECTED)))
        return SLICEFILL_OK;
    sf_hints hints = {.plan = plan,
                      .axis = planning->options->axis,
                      .listed = planning->listed,
                      .joined = wishes & JOINED,
                      .extends = planning->options->extend,
                      .scan = planning->options->scan,
                      .sink = planning->sink,
                      .sink_user = planning->sink_user};
    SF_TRY(sf_refill_take(plan->refill, planning->labels, runs, &hints.history, worker));
    label->extent = sf_extent_of(runs);
    return sf_detect(&worker->scratch, label, &hints) ? SLICEFILL_OK : SF_NO_MEMORY(&worker->error);
}

static bool list_gaps(slicefill_plan *plan) {
    size_t count = 0;
    for (sf_label_plan *label = plan->labels; label < plan->labels + plan->runs.count; label++) {
        label->first_gap = count;
        for (int i = 0; i < label->stack_count; i++)
            label->gap_count += (size_t)label->stacks[i].gap_count;
        count += label->gap_count;
    }
    plan->gaps = malloc((count + 1) * sizeof *plan->gaps);
    plan->places = malloc((count + 1) * sizeof *plan->places);
    if (!plan->gaps || !plan->places)
        return false;
    for (sf_label_plan *label = plan->labels; label < plan->labels + plan->runs.count; label++)
        for (sf_stack *stack = label->stacks; stack < label->stacks + label->stack_count; stack++)
            for (const sf_stack_gap *gap = stack->gaps; gap < stack->gaps + stack->gap_count;
                 gap++) {
                plan->places[plan->gap_count] =
                    (sf_gap_place){.label = label, .stack = stack, .gap = gap};
                plan->gaps[plan->gap_count++] =
                    (slicefill_gap){label->label->value, stack->axis, gap->ends[0].slice,
                                    gap->ends[1].slice, gap->verdict};
            }
    return true;
}

static slicefill_status make_plan(sf_team team, const slicefill_volume *labels,
                                  plan_state *planning, slicefill_error *error) {
    slicefill_plan *plan = planning->plan;
    planning->labels = labels;
    plan->refill = planning->refill;
    SF_TRY(sf_places_read(planning->options, plan->size, plan->slice_places, error));
    if (!plan->refill)
        SF_TRY(sf_refill_create(planning->options, plan->size, &plan->refill, error));
    SF_TRY(sf_runs_scan(team, labels, sf_best_run_axis(labels), &plan->runs, error));
    plan->labels = calloc(plan->runs.count + 1, sizeof *plan->labels);
    if (!plan->labels || !read_lists(planning))
        return SF_NO_MEMORY(error);
    team = sf_team_for(team, planning->sink ? 0 : 60.0 * (double)plan->runs.run_count);
    SF_TRY(sf_parallel_for(team, plan->runs.count, plan_label, planning, error));
    return list_gaps(plan) ? SLICEFILL_OK : SF_NO_MEMORY(error);
}

static slicefill_status create(slicefill_context *context, const slicefill_volume *labels,
                               const slicefill_options *given, plan_state planning,
                               slicefill_plan **result, slicefill_error *error) {
    *result = NULL;
    if (!context)
        return SF_NO_MEMORY(error);
    slicefill_options options;
    SF_TRY(sf_options_read(given, &options, error));
    SF_TRY(sf_volume_check(labels, "the label volume", NULL, SLICEFILL_BAD_LABELS, error));
    SF_TRY(check_options(&options, labels->size, error));
    if (options.scan)
        SF_TRY(
            sf_volume_check(options.scan, "the image", labels->size, SLICEFILL_BAD_IMAGE, error));
    slicefill_plan *plan = calloc(1, sizeof *plan);
    if (!plan) {
        sf_refill_free(planning.refill);
        return SF_NO_MEMORY(error);
    }
    plan->type = labels->type;
    plan->slices_listed = options.slice_count > 0;
    for (int axis = 0; axis < 3; axis++) {
        plan->size[axis] = labels->size[axis];
        plan->spacing[axis] = options.spacing[axis];
    }
    planning.plan = plan;
    planning.options = &options;
    slicefill_status status = make_plan(sf_context_team(context), labels, &planning, error);
    free(planning.listed);
    free(planning.wishes);
    if (status == SLICEFILL_OK)
        *result = plan;
    else
        slicefill_plan_free(plan);
    return status;
}

slicefill_status slicefill_plan_create(slicefill_context *context, const slicefill_volume *labels,
                                       const slicefill_options *options, slicefill_plan **plan,
                                       slicefill_error *error) {
    sf_refill *again;
    SF_TRY(create(context, labels, options, (plan_state){0}, plan, error));
    SF_TRY(sf_refill_reconsider(sf_context_team(context), plan, &again, error));
    return again ? create(context, labels, options, (plan_state){.refill = again}, plan, error)
                 : SLICEFILL_OK;
}

slicefill_status slicefill_sample_links(slicefill_context *context, const slicefill_volume *labels,
                                        const slicefill_options *options, slicefill_link_sink sink,
                                        void *user, slicefill_error *error) {
    slicefill_plan *plan = NULL;
    SF_TRY(create(context, labels, options, (plan_state){.sink = sink, .sink_user = user}, &plan,
                  error));
    slicefill_plan_free(plan);
    return SLICEFILL_OK;
}

void slicefill_plan_free(slicefill_plan *plan) {
    if (!plan)
        return;
    for (size_t i = 0; plan->labels && i < plan->runs.count; i++) {
        for (int stack = 0; stack < 3; stack++)
            sf_stack_free(&plan->labels[i].stacks[stack]);
    }
    sf_runs_free(&plan->runs);
    for (int axis = 0; axis < 3; axis++)
        free(plan->slice_places[axis]);
    free(plan->labels);
    free(plan->absent);
    sf_refill_free(plan->refill);
    free(plan->gaps);
    free(plan->places);
    free(plan->doubts);
    free(plan->report);
    free(plan);
}

slicefill_gap *slicefill_plan_gaps(slicefill_plan *plan, size_t *count) {
    *count = plan->gap_count;
    return plan->gaps;
}

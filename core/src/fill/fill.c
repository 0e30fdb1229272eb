/* Runs a plan: one job for each gap, on all cores. */
#include "base/progress.h"
#include "base/status.h"
#include "base/volume.h"
#include "context.h"
#include "extend/extend.h"
#include "fill/device_choice.h"
#include "fill/doubt.h"
#include "fill/fuse.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t gap;
    double voxels; /* in its box: a guess at its cost */
} queued;

typedef struct {
    sf_run_inputs inputs;
    sf_merger merger;
    queued *queue;
    size_t *task_ends; /* in `queue` */
    sf_progress progress;
} fill_state;

typedef struct {
    fill_state *filling;
    sf_gap_place *place;
} destination;

static double gap_voxels(const slicefill_plan *plan, size_t gap) {
    const sf_gap_place *place = &plan->places[gap];
    const size_t overhead = 256; /* so that specks count for something */
    if (plan->gaps[gap].verdict != SLICEFILL_GAP_FILL || place->is_kept)
        return 0;
    const int hidden = sf_gap_hidden_slices(place->gap), usual_tip = 3;
    return (double)(sf_box_area(sf_gap_box(place->gap)) + overhead) *
           (place->gap->tip ? sf_min(hidden, usual_tip) : hidden);
}

static void emit(const sf_job *job, int slice, sf_field scores) {
    const destination *to = job->destination;
    sf_merge(&to->filling->merger, job->scratch, to->place, job->gap.axis, slice, scores);
    sf_doubt_add(&to->filling->merger, to->place, job, slice, scores);
}

/* The jobs of one task share a queue, and so stay in scratch memory until the last is done. */
static slicefill_status run_task(void *shared, size_t task, sf_worker *worker) {
    fill_state *filling = shared;
    sf_queue *predictions = sf_queue_create(filling->inputs.gpu, &worker->scratch);
    double voxels = 0;
    for (size_t i = task ? filling->task_ends[task - 1] : 0; i < filling->task_ends[task]; i++) {
        const queued *next = &filling->queue[i];
        destination *to = SF_NEW(&worker->scratch, destination, 1);
        *to = (destination){filling, &filling->inputs.plan->places[next->gap]};
        sf_job *job = SF_NEW(&worker->scratch, sf_job, 1);
        *job = sf_job_create(&filling->inputs, next->gap, worker);
        job->emit = emit;
        job->destination = to;
        job->queue = predictions;
        if (predictions)
            predictions->more_jobs_follow = i + 1 < filling->task_ends[task];
        SF_TRY((job->tip ? &sf_extend : filling->inputs.method)->fill(job));
        voxels += next->voxels;
    }
    return sf_progress_add(&filling->progress, voxels, worker->index == 0, &worker->error);
}

static double network_pixels(const sf_run_inputs *inputs, double voxels) {
    return voxels ? fmax(voxels, inputs->method->least_pixels) : 0;
}

/* On the CPU a task is one gap, and for the GPU enough gaps to make a batch. The number of threads
 * plays no part, so neither batches nor results depend on it. Returns the number of tasks. */
static size_t divide_into_tasks(fill_state *filling, size_t count) {
    const double enough = filling->inputs.gpu ? SF_BATCH_PIXELS / 8.0 : 0;
    size_t tasks = 0;
    double pixels = 0;
    for (size_t i = 0; i < count; i++) {
        pixels += network_pixels(&filling->inputs, filling->queue[i].voxels);
        if (pixels >= enough || i + 1 == count) {
            filling->task_ends[tasks++] = i + 1;
            pixels = 0;
        }
    }
    return tasks;
}

static int largest_first(const void *a, const void *b) {
    double x = ((const queued *)a)->voxels, y = ((const queued *)b)->voxels;
    return (x < y) - (x > y);
}

static slicefill_status fill_gaps(sf_team team, fill_state *filling, slicefill_error *error) {
    slicefill_plan *plan = filling->inputs.plan;
    size_t count = 0;
    double total = 0;
    for (size_t gap = 0; gap < plan->gap_count; gap++) {
        const double voxels = gap_voxels(plan, gap);
        plan->places[gap].blocked_by = 0;
        plan->places[gap].gained = false;
        total += voxels;
        if (voxels && plan->places[gap].label->stack_count == 1)
            filling->queue[count++] = (queued){gap, voxels};
    }
    qsort(filling->queue, count, sizeof *filling->queue, largest_first);
    team = sf_team_for(team,
                       total * (filling->inputs.network || filling->inputs.tip_network ? 300 : 2));
    SF_TRY(sf_progress_stage(&filling->progress, 1, total, error));
    SF_TRY(sf_parallel_for(team, divide_into_tasks(filling, count), run_task, filling, error));

    for (const sf_label_plan *label = plan->labels; label < plan->labels + plan->runs.count;
         label++) {
        double voxels = 0;
        for (size_t i = 0; label->stack_count > 1 && i < label->gap_count; i++)
            voxels += gap_voxels(plan, label->first_gap + i);
        if (voxels) {
            SF_TRY(sf_fuse_label(team, &filling->inputs, label, &filling->merger, error));
            SF_TRY(sf_progress_add(&filling->progress, voxels, true, error));
        }
    }
    return sf_progress_end(&filling->progress, error);
}

static slicefill_status read_inputs(slicefill_plan *plan, const slicefill_volume *image,
                                    const slicefill_options *options, sf_run_inputs *inputs,
                                    slicefill_error *error) {
    *inputs = (sf_run_inputs){.plan = plan, .image = image};
    SF_TRY(sf_method_find(options->method, &inputs->method, error));
    if (image)
        SF_TRY(sf_volume_check(image, "the image", plan->size, SLICEFILL_BAD_IMAGE, error));
    return inputs->method->check_image ? inputs->method->check_image(image, error) : SLICEFILL_OK;
}

static slicefill_status check_run(const sf_run_inputs *inputs, const slicefill_volume *output,
                                  const slicefill_options *options, slicefill_error *error) {
    SF_TRY(sf_volume_check(output, "the output", inputs->plan->size, SLICEFILL_BAD_OPTION, error));
    if (output->type != inputs->plan->type)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the output must have the labels' voxel type");
    const double *range = options->intensity_range;
    if (range && !inputs->image)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "an intensity range needs an image");
    if (range && !(range[0] <= range[1]))
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the intensity range %g to %g is empty",
                       range[0], range[1]);
    if (options->model && !inputs->method->features)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the method %s takes no model",
                       inputs->method->name);
    if (!options->uncertainty)
        return SLICEFILL_OK;
    if (!inputs->method->features)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the method %s gives no uncertainty; deep does",
                       inputs->method->name);
    if (options->uncertainty->type != SLICEFILL_UINT8)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the uncertainty must be unsigned 8-bit");
    return sf_volume_check(options->uncertainty, "the uncertainty", inputs->plan->size,
                           SLICEFILL_BAD_OPTION, error);
}

slicefill_status slicefill_plan_run(slicefill_context *context, slicefill_plan *plan,
                                    const slicefill_volume *image, const slicefill_volume *output,
                                    const slicefill_options *given, slicefill_error *error) {
    slicefill_options options;
    fill_state filling = {0};
    sf_run_inputs *inputs = &filling.inputs;
    const sf_team team = sf_context_team(context);
    plan->method = NULL;
    SF_TRY(sf_options_read(given, &options, error));
    filling.progress.callback = options.progress;
    filling.progress.user = options.progress_user;
    SF_TRY(read_inputs(plan, image, &options, inputs, error));
    SF_TRY(check_run(inputs, output, &options, error));
    if (inputs->method->features)
        SF_TRY(sf_context_network(context, inputs->method, options.model, &inputs->network, error));
    for (size_t gap = 0; gap < plan->gap_count && !inputs->tip_network; gap++)
        if (plan->places[gap].gap->tip)
            SF_TRY(sf_context_network(context, &sf_extend, NULL, &inputs->tip_network, error));
    SF_TRY(sf_refill_choose(team, plan, inputs->method->name, image, &options, error));
    double pixels = 0;
    for (size_t gap = 0; inputs->network && gap < plan->gap_count; gap++)
        if (!plan->places[gap].gap->tip)
            pixels += network_pixels(inputs, gap_voxels(plan, gap));
    sf_gpu_use gpu = {0};
    SF_TRY(sf_device_choose(context, options.device, inputs->method, pixels, &gpu, error));
    inputs->gpu = gpu.runner.model ? &gpu : NULL;
    SF_TRY(sf_doubts_reset(plan, inputs->network, error));
    SF_TRY(sf_merger_begin(&filling.merger, team, plan, image, output, &options, error));
    sf_refill_restore(plan, output);
    filling.queue = malloc((plan->gap_count + 1) * sizeof *filling.queue);
    filling.task_ends = malloc((plan->gap_count + 1) * sizeof *filling.task_ends);
    slicefill_status status =
        filling.queue && filling.task_ends ? fill_gaps(team, &filling, error) : SF_NO_MEMORY(error);
    free(filling.queue);
    free(filling.task_ends);
    sf_merger_end(&filling.merger);
    if (status == SLICEFILL_OK)
        status = sf_refill_end(team, plan, output, error);
    if (status == SLICEFILL_OK) {
        plan->method = inputs->method->name;
        plan->had_image = image;
        sf_device_record(&gpu, inputs->network, plan);
    }
    return status;
}

int slicefill_plan_gained(const slicefill_plan *plan) {
    for (size_t gap = 0; gap < plan->gap_count; gap++)
        if (plan->places[gap].gained)
            return 1;
    return 0;
}

slicefill_status slicefill_fill(slicefill_context *context, const slicefill_volume *labels,
                                const slicefill_volume *image, const slicefill_volume *output,
                                const slicefill_options *given, slicefill_error *error) {
    slicefill_options options;
    SF_TRY(sf_options_read(given, &options, error));
    options.scan = image;
    slicefill_plan *plan = NULL;
    SF_TRY(slicefill_plan_create(context, labels, &options, &plan, error));
    slicefill_status status = slicefill_plan_run(context, plan, image, output, &options, error);
    slicefill_plan_free(plan);
    return status;
}

typedef struct {
    sf_run_inputs inputs;
    sf_sample_taker taker;
    bool takes_tips;
} sample_state;

static slicefill_status sample_gap(void *shared, size_t gap, sf_worker *worker) {
    const sample_state *sampling = shared;
    if (sampling->inputs.plan->gaps[gap].verdict == SLICEFILL_GAP_FILL) {
        sf_job job = sf_job_create(&sampling->inputs, gap, worker);
        if (job.tip)
            sf_extend.sample(&job, sampling->taker);
        else if (!sampling->takes_tips)
            sampling->inputs.method->sample(&job, sampling->taker);
    }
    return SLICEFILL_OK;
}

slicefill_status slicefill_plan_sample(slicefill_context *context, slicefill_plan *plan,
                                       const slicefill_volume *image,
                                       const slicefill_options *given, slicefill_sample_sink sink,
                                       void *user, slicefill_error *error) {
    slicefill_options options;
    sample_state sampling = {.taker = {sink, user}};
    SF_TRY(sf_options_read(given, &options, error));
    SF_TRY(read_inputs(plan, image, &options, &sampling.inputs, error));
    sampling.takes_tips = options.extend;
    if (!sampling.inputs.method->sample)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the method %s has no network",
                       sampling.inputs.method->name);
    const sf_team alone = {sf_context_team(context).workers, 1};
    return sf_parallel_for(alone, plan->gap_count, sample_gap, &sampling, error);
}

int slicefill_method_features(const char *name) {
    const sf_method *method = &sf_extend;
    if (name && !strcmp(name, method->name))
        return method->features;
    return sf_method_find(name, &method, NULL) == SLICEFILL_OK ? method->features : 0;
}

#include "evaluate/trial.h"

#include "evaluate/gallery.h"
#include "evaluate/thinning.h"
#include "fill/choice.h"

/* A gapless volume like the truth, which `buffers` owns. Its data are NULL on failure. */
static slicefill_volume new_volume(const slicefill_volume *like, GPtrArray *buffers,
                                   GError **error) {
    slicefill_volume volume =
        slicefill_volume_dense(NULL, like->type, like->size[0], like->size[1], like->size[2]);
    GBytes *bytes = voxels_allocate(volume.stride[2] * volume.size[2], error);
    if (bytes) {
        g_ptr_array_add(buffers, bytes);
        volume.data = voxels_in(bytes);
    }
    return volume;
}

static const char *name_of(evaluation *results, const trial *run, int64_t label) {
    const char *name = volume_label_name(run->pair->labels, run->frame, label);
    g_autofree char *number = g_strdup_printf("%" PRId64, label);
    return g_string_chunk_insert_const(results->names, name ? name : number);
}

static scored_gap *add_gaps(evaluation *results, const trial *run, const char *case_name) {
    const guint first = results->gaps->len;
    for (guint n = 0; n < run->gaps->len; n++) {
        const slicefill_gap gap = g_array_index(run->gaps, slicefill_gap, n);
        const scored_gap scored = {.case_name =
                                       g_string_chunk_insert_const(results->names, case_name),
                                   .label_name = name_of(results, run, gap.label),
                                   .frame = run->frame,
                                   .gap = gap,
                                   .scores = g_new0(gap_score, results->settings.method_count)};
        g_array_append_val(results->gaps, scored);
    }
    return &g_array_index(results->gaps, scored_gap, first);
}

static void add_wholes(evaluation *results, const trial *run, const thinning *thinned, int method) {
    for (guint n = 0; n < thinned->labels->len; n++) {
        const thinned_label *own = thinned->labels->pdata[n];
        const whole_score score = {name_of(results, run, own->label),
                                   run->pace,
                                   method,
                                   own->slices,
                                   own->kept,
                                   2.0 * (double)own->shared / (double)(own->voxels + own->filled),
                                   (double)own->filled / (double)own->voxels};
        g_array_append_val(results->wholes, score);
    }
}

static slicefill_volume slices_of(slicefill_volume volume, const slicefill_gap *gap) {
    volume.data = (char *)volume.data + gap->low * volume.stride[gap->axis];
    volume.size[gap->axis] = gap->high - gap->low + 1;
    return volume;
}

/* Among uneven slices, each gap is measured by its own mean step. */
static slicefill_status score_gaps(slicefill_context *context, const trial *run,
                                   const slicefill_volume *filled, const slicefill_options *options,
                                   double tolerance, slicefill_metrics *metrics,
                                   slicefill_error *cause) {
    const slicefill_gap *gaps = (const slicefill_gap *)run->gaps->data;
    const double *mm = options->slice_positions;
    if (!mm || gaps->axis != options->uneven_axis)
        return slicefill_compare(context, &run->truth, filled, options->spacing, tolerance, gaps,
                                 run->gaps->len, metrics, cause);
    slicefill_status status = SLICEFILL_OK;
    for (guint n = 0; n < run->gaps->len && status == SLICEFILL_OK; n++) {
        const slicefill_volume truth = slices_of(run->truth, &gaps[n]);
        const slicefill_volume own = slices_of(*filled, &gaps[n]);
        slicefill_gap gap = gaps[n];
        double spacing[3] = {options->spacing[0], options->spacing[1], options->spacing[2]};
        spacing[gap.axis] = (mm[gap.high] - mm[gap.low]) / (gap.high - gap.low);
        gap.high -= gap.low;
        gap.low = 0;
        status = slicefill_compare(context, &truth, &own, spacing, tolerance, &gap, 1, &metrics[n],
                                   cause);
    }
    return status;
}

static slicefill_status fill_and_score(slicefill_context *context, const trial *run, int method,
                                       const slicefill_volume *drawn,
                                       const slicefill_volume *filled,
                                       const evaluation_settings *settings, progress_bar *bar,
                                       slicefill_error *cause) {
    slicefill_options options = study_options(run->pair, bar);
    options.axis = settings->axis;
    options.extend = settings->extends;
    options.device = settings->device;
    options.method = settings->methods[method];
    options.model = method == 0 ? settings->model : NULL;
    g_autoptr(GTimer) timer = g_timer_new();
    slicefill_status status =
        slicefill_fill(context, drawn, study_image(run->pair, run->frame), filled, &options, cause);
    if (!run->scored)
        return status;
    const guint count = run->gaps->len;
    const double seconds = g_timer_elapsed(timer, NULL) / count;
    g_autofree slicefill_metrics *metrics = g_new(slicefill_metrics, count);
    if (status == SLICEFILL_OK)
        status = score_gaps(context, run, filled, &options, settings->tolerance, metrics, cause);
    for (guint n = 0; n < count && status == SLICEFILL_OK; n++)
        run->scored[n].scores[method] = (gap_score){true, metrics[n], seconds};
    return status;
}

/* Thinning passes over values that are no labels, so the library must see them first. */
static bool check_labels(slicefill_context *context, const study *pair, GError **error) {
    const slicefill_options options = SLICEFILL_OPTIONS_INIT;
    for (int frame = 0; frame < pair->labels->frames; frame++) {
        const slicefill_volume labels = volume_frame(pair->labels, frame);
        g_autoptr(slicefill_plan) plan = NULL;
        slicefill_error cause;
        const slicefill_status status =
            slicefill_plan_create(context, &labels, &options, &plan, &cause);
        if (status != SLICEFILL_OK)
            return study_failure(pair, status, &cause, error);
    }
    return true;
}

static bool run_frame(slicefill_context *context, trial *run, const char *case_name,
                      evaluation *results, progress_bar *bar, GError **error) {
    const evaluation_settings *settings = &results->settings;
    g_autoptr(GArray) chosen = choice_in_frame(settings->labels, run->pair->labels, run->frame);
    if (settings->labels->len && !chosen->len)
        return true;
    g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    const slicefill_volume drawn = new_volume(&run->truth, buffers, error);
    if (!drawn.data)
        return BLAME(error, run->pair->labels->path);
    const thinning_rule rule = {settings->axis, settings->paces[run->pace], settings->omits_tips,
                                chosen};
    g_autoptr(thinning) thinned = thinning_new(&run->truth, rule, &drawn);
    if (!thinned->labels->len)
        return true;
    run->gaps = thinned->gaps;
    run->scored = run->pace == 0 && run->gaps->len ? add_gaps(results, run, case_name) : NULL;

    const slicefill_volume filled = new_volume(&run->truth, buffers, error);
    if (!filled.data)
        return BLAME(error, run->pair->labels->path);
    if (run->scored && (settings->wants_preview || settings->wants_worst_gaps)) {
        run->truth_runs = label_runs_of(&run->truth);
        run->drawn = label_runs_of(&drawn);
    }
    for (int method = 0; method < settings->method_count; method++, bar->from += bar->span) {
        slicefill_error cause;
        const slicefill_status status =
            fill_and_score(context, run, method, &drawn, &filled, settings, bar, &cause);
        const bool is_refusal = status == SLICEFILL_BAD_IMAGE && method != settings->baseline;
        if (status != SLICEFILL_OK && !is_refusal)
            return study_failure(run->pair, status, &cause, error);
        if (is_refusal && run->pace == 0)
            g_ptr_array_add(results->skipped,
                            g_strdup_printf("%s on %s: %s", settings->methods[method], case_name,
                                            cause.message));
        if (!is_refusal && run->drawn)
            run->filled[method] = label_runs_of(&filled);
        if (!is_refusal && has_curves(settings)) {
            thinning_count(thinned, &filled);
            add_wholes(results, run, thinned, method);
        }
    }
    if (run->scored)
        gallery_add(results, run);
    return true;
}

static void trial_clear(trial *run) {
    g_clear_pointer(&run->truth_runs, label_runs_free);
    g_clear_pointer(&run->drawn, label_runs_free);
    for (int method = 0; method < MOST_METHODS; method++)
        g_clear_pointer(&run->filled[method], label_runs_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trial, trial_clear)

bool trial_run(slicefill_context *context, const study *pair, const char *case_name,
               evaluation *results, progress_bar *bar, GError **error) {
    const volume_file *labels = pair->labels;
    if (labels->type >= SLICEFILL_UINT64 && !check_labels(context, pair, error))
        return false;
    const guint gaps = results->gaps->len, wholes = results->wholes->len;
    const int paces = results->settings.pace_count;
    bar->span /= (double)labels->frames * paces * results->settings.method_count;
    for (int frame = 0; frame < labels->frames; frame++)
        for (int pace = 0; pace < paces; pace++) {
            g_auto(trial) run = {
                .pair = pair, .frame = frame, .pace = pace, .truth = volume_frame(labels, frame)};
            if (!run_frame(context, &run, case_name, results, bar, error)) {
                g_array_set_size(results->gaps, gaps);
                g_array_set_size(results->wholes, wholes);
                return false;
            }
        }
    if (results->gaps->len == gaps && results->wholes->len == wholes)
        return FAIL(error, "%s: no %slabel covers three slices in a row along %c", labels->path,
                    results->settings.labels->len ? "chosen " : "", "xyz"[results->settings.axis]);
    results->case_count++;
    return true;
}

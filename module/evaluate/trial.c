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

static scored_gap *add_gaps(evaluation *results, const trial *run, const char *case_name) {
    const volume_file *labels = run->pair->labels;
    const guint first = results->gaps->len;
    for (guint n = 0; n < run->gaps->len; n++) {
        const slicefill_gap gap = g_array_index(run->gaps, slicefill_gap, n);
        const char *name = volume_label_name(labels, run->frame, gap.label);
        g_autofree char *number = g_strdup_printf("%" PRId64, gap.label);
        const scored_gap scored = {
            .case_name = g_string_chunk_insert_const(results->names, case_name),
            .label_name = g_string_chunk_insert_const(results->names, name ? name : number),
            .frame = run->frame,
            .gap = gap,
            .scores = g_new0(gap_score, results->settings.method_count)};
        g_array_append_val(results->gaps, scored);
    }
    return &g_array_index(results->gaps, scored_gap, first);
}

static slicefill_status fill_and_score(slicefill_context *context, const trial *run, int method,
                                       const slicefill_volume *drawn,
                                       const slicefill_volume *filled,
                                       const evaluation_settings *settings, progress_bar *bar,
                                       slicefill_error *cause) {
    slicefill_options options = study_options(run->pair, bar);
    options.axis = settings->axis;
    options.device = settings->device;
    options.method = settings->methods[method];
    options.model = method == 0 ? settings->model : NULL;
    g_autoptr(GTimer) timer = g_timer_new();
    slicefill_status status =
        slicefill_fill(context, drawn, study_image(run->pair, run->frame), filled, &options, cause);
    const guint count = run->gaps->len;
    const double seconds = g_timer_elapsed(timer, NULL) / count;
    g_autofree slicefill_metrics *metrics = g_new(slicefill_metrics, count);
    if (status == SLICEFILL_OK)
        status =
            slicefill_compare(context, &run->truth, filled, options.spacing, settings->tolerance,
                              (const slicefill_gap *)run->gaps->data, count, metrics, cause);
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
    g_autoptr(GArray) gaps = run->gaps =
        thin_labels(&run->truth, settings->axis, settings->every, chosen, &drawn);
    if (!gaps->len)
        return true;
    run->scored = add_gaps(results, run, case_name);

    const slicefill_volume filled = new_volume(&run->truth, buffers, error);
    if (!filled.data)
        return BLAME(error, run->pair->labels->path);
    if (settings->wants_preview || settings->wants_worst_gaps) {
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
        if (is_refusal)
            g_ptr_array_add(results->skipped,
                            g_strdup_printf("%s on %s: %s", settings->methods[method], case_name,
                                            cause.message));
        else if (run->drawn)
            run->filled[method] = label_runs_of(&filled);
    }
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
    const guint before = results->gaps->len;
    bar->span /= (double)labels->frames * results->settings.method_count;
    for (int frame = 0; frame < labels->frames; frame++) {
        g_auto(trial) run = {.pair = pair, .frame = frame, .truth = volume_frame(labels, frame)};
        if (!run_frame(context, &run, case_name, results, bar, error)) {
            g_array_set_size(results->gaps, before);
            return false;
        }
    }
    if (results->gaps->len == before)
        return FAIL(error, "%s: no %slabel covers three slices in a row along %c", labels->path,
                    results->settings.labels->len ? "chosen " : "", "xyz"[results->settings.axis]);
    results->case_count++;
    return true;
}

#include "fill/filling.h"

#include "fill/choice.h"
#include "volume/layers.h"

slicefill_options study_options(const study *pair, progress_bar *bar) {
    slicefill_options options = SLICEFILL_OPTIONS_INIT;
    for (int axis = 0; axis < 3; axis++)
        options.spacing[axis] = grid_spacing(&pair->labels->grid, axis);
    options.progress = progress_bar_update;
    options.progress_user = bar;
    return options;
}

bool study_failure(const study *pair, slicefill_status status, const slicefill_error *cause,
                   GError **error) {
    if (status == SLICEFILL_BAD_MODEL || status == SLICEFILL_NO_DEVICE) /* no volume is at fault */
        return FAIL(error, "%s", cause->message);
    const bool is_image = status == SLICEFILL_BAD_IMAGE && pair->image;
    return FAIL(error, "%s: %s", (is_image ? pair->image : pair->labels)->path, cause->message);
}

static bool find_earlier_record(volume_file *volume, const char *path, GError **error) {
    volume->earlier_record = path ? record_load(path, volume, error) : json_incref(volume->record);
    if (!volume->earlier_record)
        return path ? BLAME(error, path)
                    : FAIL(error,
                           "%s: has no record of a fill, in it or beside it; name the "
                           "earlier output with --refill-from",
                           volume->path);
    if (!record_fits(volume->earlier_record, volume))
        return FAIL(error, "%s: is on another grid than the earlier fill, so it cannot be refilled",
                    volume->path);
    record_print_lost_labels(volume->earlier_record, volume);
    return true;
}

/* Leaves `plan` NULL for a frame with none of the labels that were asked for. */
static slicefill_status fill_frame(slicefill_context *context, const study *pair, int frame,
                                   const fill_settings *settings, slicefill_options options,
                                   slicefill_plan **plan, slicefill_error *cause) {
    const volume_file *volume = pair->labels;
    g_autoptr(GArray) labels = choice_in_frame(settings->labels, volume, frame);
    if (settings->labels->len && !labels->len)
        return SLICEFILL_OK;
    g_autoptr(GArray) over = choice_in_frame(settings->over, volume, frame);
    g_autoptr(GArray) join = choice_in_frame(settings->join, volume, frame);
    g_autoptr(GArray) exclude = choice_in_frame(settings->exclude, volume, frame);
    g_autofree char *refill =
        volume->earlier_record ? record_for_library(volume->earlier_record, volume, frame) : NULL;
    options.method = settings->frame_methods ? settings->frame_methods[frame] : options.method;
    options.labels = (const int64_t *)labels->data;
    options.label_count = labels->len;
    options.over = (const int64_t *)over->data;
    options.over_count = over->len;
    options.join = (const int64_t *)join->data;
    options.join_count = join->len;
    options.exclude = (const int64_t *)exclude->data;
    options.exclude_count = exclude->len;
    options.refill = refill;
    options.scan = study_image(pair, frame);
    slicefill_volume uncertainty;
    if (settings->uncertainty) {
        uncertainty = volume_frame(settings->uncertainty, frame);
        options.uncertainty = &uncertainty;
    }
    const slicefill_volume voxels = volume_frame(volume, frame);
    const slicefill_status status = slicefill_plan_create(context, &voxels, &options, plan, cause);
    if (status != SLICEFILL_OK)
        return status;
    if (options.output_is_zero)
        layers_erase(&voxels);
    return slicefill_plan_run(context, *plan, options.scan, &voxels, &options, cause);
}

static slicefill_status add_report(slicefill_context *context, slicefill_plan *plan,
                                   const slicefill_volume *output, json_t *reports,
                                   slicefill_error *cause) {
    const char *text = "null";
    const slicefill_status status =
        plan ? slicefill_plan_report(context, plan, output, &text, cause) : SLICEFILL_OK;
    if (status == SLICEFILL_OK &&
        json_array_append_new(reports, json_loads(text, JSON_DECODE_ANY, NULL)))
        g_error("out of memory");
    return status;
}

/* Appends each frame's report. Layers are mended together first, which changes what they hold. */
static slicefill_status fill_frames(slicefill_context *context, const study *pair,
                                    const fill_settings *settings, const slicefill_options *options,
                                    progress_bar *bar, json_t *reports, slicefill_error *cause) {
    const int count = (int)pair->labels->frames;
    g_autofree slicefill_plan **plans = g_new0(slicefill_plan *, count);
    g_autofree slicefill_layer *layers = g_new0(slicefill_layer, count);
    slicefill_status status = SLICEFILL_OK;
    for (int frame = 0; frame < count && status == SLICEFILL_OK; frame++) {
        bar->span = 1.0 / count;
        bar->from = frame * bar->span;
        status = fill_frame(context, pair, frame, settings, *options, &plans[frame], cause);
        layers[frame] = (slicefill_layer){.plan = plans[frame],
                                          .output = volume_frame(pair->labels, frame),
                                          .image = study_image(pair, frame),
                                          .intensity_range = options->intensity_range};
    }
    if (status == SLICEFILL_OK && pair->labels->is_layered)
        status = slicefill_keep_relations(context, layers, (size_t)count, cause);
    for (int frame = 0; frame < count; frame++) {
        if (status == SLICEFILL_OK)
            status = add_report(context, plans[frame], &layers[frame].output, reports, cause);
        slicefill_plan_free(plans[frame]);
    }
    return status;
}

json_t *fill_study(slicefill_context *context, const study *pair, const fill_settings *settings,
                   progress_bar *bar, GError **error) {
    volume_file *volume = pair->labels;
    if (!choice_check(settings->labels, volume, error) ||
        !choice_check(settings->exclude, volume, error) ||
        !choice_check_flaws_but(settings->labels, settings->exclude, volume, error) ||
        !choice_check(settings->join, volume, error) ||
        !choice_check(settings->over, volume, error) ||
        (settings->is_refill && !find_earlier_record(volume, settings->refill_path, error)))
        return NULL;
    if (volume->is_drawn_on_z && (settings->axis == 0 || settings->axis == 1)) {
        (void)FAIL(error, "%s: holds contours on the scan's slices, so the axis must be z",
                   volume->path);
        return NULL;
    }
    const json_t *earlier = volume->earlier_record;
    slicefill_options options = study_options(pair, bar);
    options.method = settings->method;
    options.model = settings->model;
    options.device = settings->device;
    options.axis = volume->is_drawn_on_z ? 2 : settings->axis;
    options.slices = (const int64_t *)settings->slices->data;
    options.slice_count = settings->slices->len;
    options.intensity_range = settings->intensity_range;
    options.output_is_zero = volume->is_separated;

    g_autoptr(json_t) reports = json_array();
    slicefill_error cause;
    const slicefill_status status =
        fill_frames(context, pair, settings, &options, bar, reports, &cause);
    if (status != SLICEFILL_OK) {
        study_failure(pair, status, &cause, error);
        return NULL;
    }
    json_t *report = volume->frames == 1 ? json_incref(json_array_get(reports, 0))
                                         : json_pack("{s:i, s:O}", "version", 1, "frames", reports);
    g_autoptr(json_t) own = volume->record;
    volume->record = record_from_report(report, volume, earlier ? earlier : own, earlier != NULL);
    return report;
}

#include "fill/filling.h"

#include "fill/choice.h"
#include "fill/earlier_fill.h"
#include "volume/layers.h"
#include "volume/regrid.h"

slicefill_options study_options(const study *pair, progress_bar *bar) {
    slicefill_options options = SLICEFILL_OPTIONS_INIT;
    const voxel_grid *grid = &pair->labels->grid;
    for (int axis = 0; axis < 3; axis++)
        options.spacing[axis] = grid_spacing(grid, axis);
    options.slice_positions = pair->slice_positions;
    options.uneven_axis = pair->uneven_axis;
    if (grid_leans(grid))
        options.spacing[2] = grid_plane_distance(grid);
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

/* A run that declines every gap leaves only what was drawn or corrected. */
static slicefill_status write_drawn(slicefill_context *context, slicefill_plan *plan,
                                    const slicefill_volume *voxels, slicefill_error *cause) {
    size_t count;
    slicefill_gap *gaps = slicefill_plan_gaps(plan, &count);
    g_autofree slicefill_gap *planned = g_memdup2(gaps, count * sizeof *gaps);
    for (size_t n = 0; n < count; n++)
        gaps[n].verdict = SLICEFILL_GAP_DECLINED;
    slicefill_options options = SLICEFILL_OPTIONS_INIT;
    options.method = "sbi"; /* which loads no model */
    options.output_is_zero = true;
    layers_erase(voxels);
    const slicefill_status status =
        slicefill_plan_run(context, plan, NULL, voxels, &options, cause);
    for (size_t n = 0; n < count; n++)
        gaps[n] = planned[n];
    return status;
}

/* Leaves `plan` NULL for a frame with none of the labels that were asked for. */
static slicefill_status fill_frame(slicefill_context *context, const study *pair, int frame,
                                   const fill_settings *settings, slicefill_record *earlier,
                                   slicefill_options options, slicefill_plan **plan,
                                   slicefill_layer *layer, slicefill_error *cause) {
    const volume_file *volume = pair->labels;
    g_autoptr(GArray) labels = choice_in_frame(settings->labels, volume, frame);
    if (settings->labels->len && !labels->len)
        return SLICEFILL_OK;
    g_autoptr(GArray) over = choice_in_frame(settings->over, volume, frame);
    g_autoptr(GArray) join = choice_in_frame(settings->join, volume, frame);
    g_autoptr(GArray) exclude = choice_in_frame(settings->exclude, volume, frame);
    options.method = settings->frame_methods ? settings->frame_methods[frame] : options.method;
    options.labels = (const int64_t *)labels->data;
    options.label_count = labels->len;
    options.over = (const int64_t *)over->data;
    options.over_count = over->len;
    options.join = (const int64_t *)join->data;
    options.join_count = join->len;
    options.exclude = (const int64_t *)exclude->data;
    options.exclude_count = exclude->len;
    options.extend = settings->frame_extends ? settings->frame_extends[frame] : settings->extends;
    options.record = earlier;
    options.layer = frame;
    int is_wanted;
    slicefill_status status = slicefill_record_recall(earlier, &options, &is_wanted, cause);
    if (status != SLICEFILL_OK || !is_wanted)
        return status;
    if (options.intensity_range && !settings->intensity_range && !pair->image) {
        g_strlcpy(
            cause->message,
            "was filled within an --intensity-range, which needs --image; or give --new-options",
            sizeof cause->message);
        return SLICEFILL_BAD_OPTION;
    }
    layer->intensity_range = options.intensity_range;
    options.scan = study_image(pair, frame);
    slicefill_volume uncertainty;
    if (settings->uncertainty) {
        uncertainty = volume_frame(settings->uncertainty, frame);
        options.uncertainty = &uncertainty;
    }
    const slicefill_volume voxels = volume_frame(volume, frame);
    status = slicefill_plan_create(context, &voxels, &options, plan, cause);
    if (status == SLICEFILL_OK && settings->is_refill && settings->drawn) {
        status = write_drawn(context, *plan, &voxels, cause);
        label_runs_replace_frame(settings->drawn, frame, &voxels);
    }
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
                                    const fill_settings *settings, slicefill_record *earlier,
                                    const slicefill_options *options, progress_bar *bar,
                                    json_t *reports, slicefill_error *cause) {
    const int count = (int)pair->labels->frames;
    g_autofree slicefill_plan **plans = g_new0(slicefill_plan *, count);
    g_autofree slicefill_layer *layers = g_new0(slicefill_layer, count);
    slicefill_status status = SLICEFILL_OK;
    for (int frame = 0; frame < count && status == SLICEFILL_OK; frame++) {
        bar->span = 1.0 / count;
        bar->from = frame * bar->span;
        layers[frame] = (slicefill_layer){.output = volume_frame(pair->labels, frame),
                                          .image = study_image(pair, frame)};
        status = fill_frame(context, pair, frame, settings, earlier, *options, &plans[frame],
                            &layers[frame], cause);
        layers[frame].plan = plans[frame];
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
        !choice_check(settings->over, volume, error))
        return NULL;
    if (volume->is_drawn_on_z && (settings->axis == 0 || settings->axis == 1)) {
        (void)FAIL(error, "%s: holds contours on the scan's slices, so the axis must be z",
                   volume->path);
        return NULL;
    }
    g_autoptr(slicefill_record) earlier =
        settings->is_refill ? earlier_fill_open(volume, settings->refill_path, error)
                            : record_open(NULL, volume, error);
    if (!earlier) {
        (void)(settings->is_refill || BLAME(error, volume->path));
        return NULL;
    }
    if (settings->has_new_options)
        slicefill_record_forget_options(earlier);
    slicefill_options options = study_options(pair, bar);
    options.method = settings->method;
    options.model = settings->model;
    options.device = settings->device;
    options.axis = volume->is_drawn_on_z ? 2 : settings->axis;
    options.slices = (const int64_t *)settings->slices->data;
    options.slice_count = settings->slices->len;
    options.intensity_range = settings->intensity_range;
    options.redo_erased = settings->redoes_erased;
    options.output_is_zero = volume->is_separated;

    g_autoptr(json_t) reports = json_array();
    slicefill_error cause;
    const slicefill_status status =
        fill_frames(context, pair, settings, earlier, &options, bar, reports, &cause);
    if (status != SLICEFILL_OK) {
        study_failure(pair, status, &cause, error);
        return NULL;
    }
    g_autoptr(json_t) report = volume->frames == 1
                                   ? json_incref(json_array_get(reports, 0))
                                   : json_pack("{s:i, s:O}", "version", 1, "frames", reports);
    const bool keeps_options = settings->is_refill && !settings->has_new_options;
    return earlier_fill_check_followed(volume, report, error) &&
                   record_fill(context, volume, report, keeps_options, error)
               ? g_steal_pointer(&report)
               : NULL;
}

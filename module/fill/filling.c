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

static json_t *fill_frame(slicefill_context *context, const study *pair, int frame,
                          const slicefill_options *options, GError **error) {
    const slicefill_volume labels = volume_frame(pair->labels, frame);
    g_autoptr(slicefill_plan) plan = NULL;
    const char *text = NULL;
    slicefill_error cause;
    slicefill_status status = slicefill_plan_create(context, &labels, options, &plan, &cause);
    if (status == SLICEFILL_OK && options->output_is_zero)
        layers_erase(&labels);
    if (status == SLICEFILL_OK)
        status =
            slicefill_plan_run(context, plan, study_image(pair, frame), &labels, options, &cause);
    if (status == SLICEFILL_OK)
        status = slicefill_plan_report(context, plan, &labels, &text, &cause);
    if (status != SLICEFILL_OK) {
        study_failure(pair, status, &cause, error);
        return NULL;
    }
    json_t *report = json_loads(text, 0, NULL);
    if (!report)
        g_error("out of memory");
    return report;
}

json_t *fill_study(slicefill_context *context, const study *pair, const fill_settings *settings,
                   progress_bar *bar, GError **error) {
    volume_file *volume = pair->labels;
    if (!choice_check(settings->labels, volume, error) ||
        !choice_check_flaws(settings->labels, volume, error) ||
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
    for (int frame = 0; frame < volume->frames; frame++) {
        g_autoptr(GArray) labels = choice_in_frame(settings->labels, volume, frame);
        g_autoptr(GArray) over = choice_in_frame(settings->over, volume, frame);
        g_autofree char *refill = earlier ? record_for_library(earlier, volume, frame) : NULL;
        options.labels = (const int64_t *)labels->data;
        options.label_count = labels->len;
        options.over = (const int64_t *)over->data;
        options.over_count = over->len;
        options.refill = refill;
        slicefill_volume uncertainty;
        if (settings->uncertainty) {
            uncertainty = volume_frame(settings->uncertainty, frame);
            options.uncertainty = &uncertainty;
        }
        bar->span = 1.0 / (double)volume->frames;
        bar->from = frame * bar->span;
        const bool is_wanted = labels->len || !settings->labels->len;
        json_t *report =
            is_wanted ? fill_frame(context, pair, frame, &options, error) : json_null();
        if (!report)
            return NULL;
        json_array_append_new(reports, report);
    }
    json_t *report = volume->frames == 1 ? json_incref(json_array_get(reports, 0))
                                         : json_pack("{s:i, s:O}", "version", 1, "frames", reports);
    g_autoptr(json_t) own = volume->record;
    volume->record = record_from_report(report, volume, earlier ? earlier : own, earlier != NULL);
    return report;
}

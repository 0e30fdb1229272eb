#include "fill/filling.h"

#include "files/payload.h"
#include "fill/choice.h"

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

json_t *report_of_frame(json_t *report, size_t frame) {
    json_t *frames = json_object_get(report, "frames");
    json_t *part = frames ? json_array_get(frames, frame) : frame == 0 ? report : NULL;
    return json_is_object(part) ? part : NULL;
}

static json_t *read_report(const char *path, int64_t frames, GError **error) {
    g_autoptr(GBytes) text = payload_map(path, 0, error);
    if (!text)
        return NULL;
    json_error_t cause;
    g_autoptr(json_t) report = json_loadb(voxels_in(text), g_bytes_get_size(text), 0, &cause);
    const size_t found = MAX(json_array_size(json_object_get(report, "frames")), 1);
    if (!json_object_get(report, "version"))
        (void)FAIL(error, "is not a report of slicefill: %s", report ? "no version" : cause.text);
    else if (found != (size_t)frames)
        (void)FAIL(error, "covers %zu frames, but the labels have %" PRId64, found, frames);
    else
        return g_steal_pointer(&report);
    return NULL;
}

static json_t *fill_frame(slicefill_context *context, const study *pair, int frame,
                          const slicefill_options *options, GError **error) {
    const slicefill_volume labels = volume_frame(pair->labels, frame);
    g_autoptr(slicefill_plan) plan = NULL;
    const char *text = NULL;
    slicefill_error cause;
    slicefill_status status = slicefill_plan_create(context, &labels, options, &plan, &cause);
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
    const volume_file *volume = pair->labels;
    if (!choice_check(settings->labels, volume, error) ||
        !choice_check(settings->over, volume, error))
        return NULL;
    g_autoptr(json_t) earlier = NULL;
    if (settings->refill_path &&
        !(earlier = read_report(settings->refill_path, volume->frames, error))) {
        (void)BLAME(error, settings->refill_path);
        return NULL;
    }
    slicefill_options options = study_options(pair, bar);
    options.method = settings->method;
    options.model = settings->model;
    options.device = settings->device;
    options.axis = settings->axis;
    options.slices = (const int64_t *)settings->slices->data;
    options.slice_count = settings->slices->len;
    options.intensity_range = settings->intensity_range;

    g_autoptr(json_t) reports = json_array();
    for (int frame = 0; frame < volume->frames; frame++) {
        g_autoptr(GArray) labels = choice_in_frame(settings->labels, volume, frame);
        g_autoptr(GArray) over = choice_in_frame(settings->over, volume, frame);
        g_autofree char *refill = json_dumps(report_of_frame(earlier, frame), JSON_COMPACT);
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
    return volume->frames == 1 ? json_incref(json_array_get(reports, 0))
                               : json_pack("{s:i, s:O}", "version", 1, "frames", reports);
}

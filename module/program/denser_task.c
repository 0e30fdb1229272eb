#include "program/denser_task.h"

#include "files/volume_file.h"
#include "support/text.h"
#include "volume/regrid.h"

enum { FACTOR = 4000, AXIS, MODEL };

static const command_option options[] = {
    {"factor", FACTOR, "2|4", "How many times closer the slices become (default: 2)"},
    {"axis", AXIS, "x|y|z",
     "The file's voxel axis that the slices lie across (default: the coarsest)"},
    {"model", MODEL, "FILE", "A trained model to use in place of the shipped one"},
    {0}};

static void parse(void *target, int key, char *text) {
    denser_task *denser = target;
    switch (key) {
    case OPTIONS_START:
        denser->options = (slicefill_denser_options)SLICEFILL_DENSER_OPTIONS_INIT;
        break;
    case FACTOR:
        argument_as_choice("--factor", text, denser->factors);
        denser->options.factor = argument_as_count("--factor", text, 1);
        break;
    case AXIS:
        denser->options.axis = argument_as_axis(text);
        break;
    case MODEL:
        denser->options.model = text;
        break;
    }
}

const option_parser denser_parser = {
    options, parse,
    .parts = {{&task_parser, offsetof(denser_task, job)},
              {&processor_parser, offsetof(denser_task, processor)}}};

static bool blame_scan(volume_file *scan, slicefill_status status, const slicefill_error *cause,
                       GError **error) {
    return study_failure(&(study){.labels = scan}, status, cause, error);
}

bool denser_plan(denser_task *denser, volume_file *scan, GError **error) {
    slicefill_denser_options *settings = &denser->options;
    if (scan->names->len || scan->record)
        return FAIL(error, "%s: holds labels, not a scan; `slicefill fill` is for labels",
                    scan->path);
    if (!volume_make_even(scan, error))
        return BLAME(error, scan->path);
    const generated_slices mark = scan->generated;
    if (mark.step && (scan->grid.size[mark.axis] - 1) % mark.step) { /* cropped or turned since */
        scan->generated = (generated_slices){0};
        task_say(&denser->job, "  the scan holds generated slices, but its header no longer tells "
                               "which; all are marked as real");
    } else if (mark.step) {
        if (settings->axis != SLICEFILL_FIND_AXIS && settings->axis != mark.axis)
            return FAIL(error, "%s: has generated slices along %c, and cannot get more along %c",
                        scan->path, "xyz"[mark.axis], "xyz"[settings->axis]);
        settings->axis = mark.axis;
        task_say(&denser->job, "  the scan held generated slices already, and they served as real");
    }
    for (int axis = 0; axis < 3; axis++)
        settings->spacing[axis] = grid_spacing(&scan->grid, axis);
    settings->device = denser->processor.device;
    settings->progress = progress_bar_update;
    settings->progress_user = &denser->job.bar;
    outputs_protect(denser->job.outputs, settings->model);

    const slicefill_volume voxels = volume_frame(scan, 0);
    slicefill_error cause;
    const slicefill_status status = slicefill_denser_grid(&voxels, settings, &denser->grid, &cause);
    if (status != SLICEFILL_OK)
        return blame_scan(scan, status, &cause, error);
    settings->axis = denser->grid.axis;
    if (voxels.size[settings->axis] < 2)
        return FAIL(error, "%s: has only one slice along %c", scan->path, "xyz"[settings->axis]);
    return (denser->context = open_context(&denser->processor, error)) != NULL;
}

bool denser_check_writable(const volume_file *volume, const char *path, GError **error) {
    if (path && is_dicom(path) && !*(volume->scan ? volume->scan : volume)->modality)
        return FAIL(
            error,
            "%s: cannot be DICOM, since the scan is not; it is written as NIfTI, NRRD or MetaImage",
            path);
    return !path || volume_check_writable(volume, path, error);
}

bool denser_upsample(denser_task *denser, volume_file *scan, slicefill_summary *summary,
                     GError **error) {
    const volume_file thick = *scan;
    denser->thick_voxels = scan->voxels;
    volume_make_denser(scan, denser->grid.axis, denser->options.factor);
    if (!(scan->voxels = voxels_allocate(volume_byte_count(scan), error)))
        return BLAME(error, scan->path);
    progress_bar *bar = &denser->job.bar;
    bar->span /= (double)scan->frames;
    for (int frame = 0; frame < scan->frames; frame++) {
        const slicefill_volume from = volume_frame(&thick, frame), to = volume_frame(scan, frame);
        slicefill_error cause;
        const slicefill_status status =
            slicefill_upsample(denser->context, &from, &to, &denser->options, summary, &cause);
        if (status != SLICEFILL_OK)
            return blame_scan(scan, status, &cause, error);
        bar->from += bar->span;
    }
    return true;
}

void denser_report(denser_task *denser, const volume_file *result, const slicefill_summary *summary,
                   int notes_said) {
    const slicefill_grid *grid = &denser->grid;
    const int axis = grid->axis, factor = denser->options.factor;
    if (factor > 1)
        task_say(&denser->job,
                 "  along %c, %" PRId64 " slices %.3g mm apart became %" PRId64 ", %.3g mm apart",
                 "xyz"[axis], (grid->size[axis] - 1) / factor + 1, grid->spacing[axis] * factor,
                 grid->size[axis], grid->spacing[axis]);
    json_t *notes = json_array();
    g_auto(GStrv) lines = g_strsplit(summary->notes, "\n", -1);
    for (char **line = lines; *line && **line; line++) {
        if (line - lines >= notes_said)
            task_say(&denser->job, "  %s", *line);
        json_array_append_new(notes, report_text(*line));
    }
    json_object_update_new(
        denser->job.report,
        json_pack("{s:i, s:i, s:i, s:[III], s:[fff], s:s?, s:o}", "axis", axis, "factor", factor,
                  "real_slice_step", MAX(result->generated.step, 1), "size",
                  (json_int_t)grid->size[0], (json_int_t)grid->size[1], (json_int_t)grid->size[2],
                  "spacing", grid->spacing[0], grid->spacing[1], grid->spacing[2], "backend",
                  summary->backend, "notes", notes));
}

void denser_task_clear(denser_task *denser) {
    task_clear(&denser->job);
    g_bytes_unref(denser->thick_voxels);
    g_clear_pointer(&denser->context, slicefill_context_free);
}

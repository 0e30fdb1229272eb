#include "files/volume_file.h"
#include "program/commands.h"
#include "program/denser_task.h"
#include "support/text.h"

static const char help[] =
    "Generates slices between those of a CT or MR scan. The real slices stay as they are, and the "
    "file says which they are. OUT is NIfTI, NRRD or MetaImage, or for a DICOM scan a folder.\v"
    "Examples:\n"
    "  slicefill upsample ct.nii.gz --output upsampled.nii.gz\n"
    "  slicefill upsample dicom/ --output upsampled.nrrd --factor 4\n"
    "  slicefill upsample dicom/ --output upsampled/\n\n"
    "Generated slices are estimates. Make no diagnosis from them.";

static const slicer_module module = {
    "Filtering", "Upsample Slices",
    "Generates slices between those of a CT or MR scan. They are estimates: make no diagnosis "
    "from them.",
    (const slicer_parameter[]){
        {"image", "scan", NULL, "Scan", "A scan with thick slices", .attributes = SLICER_SCAN},
        {"image", "denser", "output", "Upsampled scan",
         "Receives the real and the generated slices",
         .attributes = SLICER_SCAN " reference=\"scan\"", .is_output = true},
        SLICER_FACTOR,
        {0}},
    (const slicer_parameter[]){SLICER_AXIS, SLICER_DEVICE, SLICER_TRAINED_MODEL, {0}}};

static bool run(denser_task *denser, GError **error) {
    task *job = &denser->job;
    /* As ROLE_IMAGE, wide voxels that are scaled would be rounded to floats. */
    g_autoptr(volume_file) scan =
        volume_read(job->input_path, is_dicom(job->input_path) ? ROLE_IMAGE : ROLE_EITHER, error);
    if (!scan || !denser_plan(denser, scan, error))
        return false;
    /* The scan may be replaced by the output alone, and only if it names it. */
    g_autoptr(output_set) others = outputs_new();
    volume_protect(scan, is_same_file(job->input_path, job->output_path) ? others : job->outputs);
    if (!outputs_check(others, job->report_path, error) ||
        !outputs_check(others, job->return_path, error) ||
        !denser_check_writable(scan, job->output_path, error) ||
        !task_start(job, &job->output_path, !is_folder_name(job->output_path), error))
        return false;
    const int64_t real = scan->grid.size[denser->grid.axis];
    slicefill_summary summary = SLICEFILL_SUMMARY_INIT;
    if (!denser_upsample(denser, scan, &summary, error))
        return false;
    g_clear_pointer(&denser->thick_voxels, g_bytes_unref); /* packing needs the room */
    denser_report(denser, scan, &summary, 0);
    task_say(job, "Generated slices are estimates. Make no diagnosis from them.");
    const int64_t count = (denser->grid.size[denser->grid.axis] - real) * scan->frames;
    g_autofree char *done = g_strdup_printf("Generated %" PRId64 " slice%s", count, plural(count));
    if (!volume_write(scan, job->output_path, job->outputs, error) ||
        !task_finish(job, done, error))
        return false;
    volume_print_warnings(scan);
    return true;
}

bool upsample_command(int argc, char **argv, GError **error) {
    denser_task denser = {{&module, .activity = "Upsampling"}, .factors = "2|4"};
    const option_parser parser = {
        .parts = {{&denser_parser, 0}}, .operands = "SCAN --output OUT", .help = help};
    options_parse(&parser, argc, argv, &denser);
    const bool done = run(&denser, error);
    denser_task_clear(&denser);
    return done;
}

#include "files/study.h"
#include "fill/choice.h"
#include "program/commands.h"
#include "program/task.h"
#include "support/text.h"
#include "surface/surface_files.h"
#include "surface/surface_preview.h"
#include "volume/regrid.h"

typedef struct {
    task job;
    const char *image_path, *preview_path;
    GPtrArray *labels;
    int threads;
} surface_arguments;

enum { PREVIEW = FIRST_COMMAND_KEY, THREADS, MOST_LISTED = 20 };

static const command_option options[] = {
    {"label", 'l', "LABELS",
     "Only these labels: numbers such as 1,3,5-8, or a segment's name. May be repeated"},
    {"image", 'i', "SCAN", "The series of DICOM labels"},
    {"preview", PREVIEW, "FILE.png", "Draw the surfaces from three sides"},
    {"threads", THREADS, "N", "Use this many cores (default: all)"},
    {0}};

static const char help[] =
    "Makes a smooth, closed surface of each label, in the patient's LPS millimetres. OUT ends "
    "in " MESH_ENDINGS ". With " NAME_MARK " in it, each label gets its own file.\v"
    "Examples:\n"
    "  slicefill surface filled.nii.gz --output organs.ply --preview organs.png\n"
    "  slicefill surface filled.seg.nrrd --output '" NAME_MARK ".stl'\n"
    "  slicefill surface rtstruct.dcm --image dicom/ --label GTV -o tumour.stl";

static const slicer_module module = {
    "Surface Models", "Make Surface",
    "Makes a smooth, closed surface that keeps the labels' volume and thin branches.",
    (const slicer_parameter[]){
        {"image", "contours", NULL, "Labels", "A label map", .attributes = SLICER_LABELS},
        {"geometry", "surface", "output", "Surface", "Receives the surfaces of all its labels",
         .attributes = SLICER_SURFACE " reference=\"contours\"", .is_output = true},
        {0}},
    (const slicer_parameter[]){SLICER_ONLY_LABELS, {0}}};

static void parse(void *target, int key, char *text) {
    surface_arguments *arguments = target;
    switch (key) {
    case 'l':
        g_ptr_array_add(arguments->labels, text);
        break;
    case 'i':
        arguments->image_path = text;
        break;
    case PREVIEW:
        arguments->preview_path = argument_with_ending("--preview", text, ".png");
        break;
    case THREADS:
        arguments->threads = argument_as_threads(text);
        break;
    case OPTIONS_END:
        argument_as_mesh_path("--output", arguments->job.output_path);
        break;
    }
}

static json_t *report_of(const surface *made, const char *path) {
    const mesh_part *part = &made->part;
    g_autofree char *file = surface_path(made, path);
    return json_pack("{s:I, s:i, s:o, s:[fff], s:f, s:I, s:i, s:o}", "label",
                     (json_int_t)part->label, "frame", MAX(made->frame, 0), "name",
                     report_text(part->name), "colour", part->colour[0], part->colour[1],
                     part->colour[2], "volume_ml", made->millilitres, "pieces",
                     (json_int_t)made->pieces, "triangles", part->mesh.triangle_count, "file",
                     made->pieces ? report_text(file) : json_null());
}

/* Returns how many are not empty. */
static int list_surfaces(task *job, const GArray *surfaces) {
    json_t *list = json_array();
    json_object_set_new(job->report, "structures", list);
    int count = 0;
    for (guint n = 0; n < surfaces->len; n++) {
        const surface *made = &g_array_index(surfaces, surface, n);
        json_array_append_new(list, report_of(made, job->output_path));
        g_autofree char *amount = surface_describe_amount(made);
        if (n < MOST_LISTED)
            task_say(job, "  %s: %s", made->description, amount);
        count += made->pieces > 0;
    }
    if (surfaces->len > MOST_LISTED)
        task_say(job, "  and %u more; --report has them all", surfaces->len - MOST_LISTED);
    return count;
}

static bool run(surface_arguments *arguments, GError **error) {
    task *job = &arguments->job;
    g_autoptr(study) pair = study_read_unmatched(job->input_path, ROLE_LABELS,
                                                 arguments->image_path, arguments->threads, error);
    if (!pair || !volume_make_even(pair->labels, error))
        return false;
    volume_protect(pair->labels, job->outputs);
    volume_protect(pair->image, job->outputs);
    const char *paths[] = {job->output_path, arguments->preview_path};
    if (!task_start(job, paths, G_N_ELEMENTS(paths), error))
        return false;
    g_autoptr(GArray) surfaces =
        surfaces_make(pair->labels, arguments->labels, arguments->threads, error);
    if (!surfaces)
        return false;
    const int count = list_surfaces(job, surfaces);
    if (!count)
        return FAIL(error, "%s: has no voxel of %s", job->input_path,
                    arguments->labels->len ? "the chosen labels" : "any label");
    if (!pair->labels->grid.is_placed)
        task_say(job, "  the labels' file does not say where they lie, or which way they face");
    if (!surfaces_write(surfaces, job->output_path, job->outputs, error))
        return false;
    surface_preview_add(job->outputs, arguments->preview_path, surfaces, job->input_path, NULL,
                        arguments->threads);
    g_autofree char *done = g_strdup_printf("Made %d surface%s", count, plural(count));
    if (!task_finish(job, done, error))
        return false;
    choice_print_warnings(arguments->labels, pair->labels);
    return true;
}

bool surface_command(int argc, char **argv, GError **error) {
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    surface_arguments arguments = {{&module, .activity = "Making surfaces"}, .labels = words};
    const option_parser parser = {options, parse,
                                  .parts = {{&task_parser, offsetof(surface_arguments, job)}},
                                  .operands = "LABELS --output OUT", .help = help};
    options_parse(&parser, argc, argv, &arguments);
    const bool done = run(&arguments, error);
    task_clear(&arguments.job);
    return done;
}

#include "ducts/liver_mask.h"
#include "fill/choice.h"
#include "program/commands.h"
#include "program/denser_task.h"
#include "support/text.h"
#include "surface/surface_files.h"
#include "surface/surface_preview.h"
#include "volume/regrid.h"

typedef struct {
    const char *option, *name;
    double colour[3];
} tree_kind;

#define TARGETS "ducts|vessels"
static const tree_kind kinds[] = {{"ducts", "Ducts", {0.35, 0.78, 0.3}},
                                  {"vessels", "Vessels", {0.35, 0.55, 1}}};
static const tree_kind liver_kind = {NULL, "Liver", {0.87, 0.51, 0.4}};

typedef struct {
    denser_task denser;
    const tree_kind *kind;
    const char *mask_path, *surface_path, *preview_path, *upsampled_path, *liver_path;
    GPtrArray *mask_labels;
} ducts_arguments;

enum { TARGET = FIRST_COMMAND_KEY, MASK, MASK_LABEL, SURFACE, PREVIEW, UPSAMPLED, LIVER };

static const command_option options[] = {
    {"target", TARGET, TARGETS, "Dark ducts (the default), or vessels filled with contrast"},
    {"mask", MASK, "LIVER", "A label map of the liver. Without one, the liver is found"},
    {"mask-label", MASK_LABEL, "LABELS",
     "The mask's labels that make up the liver: numbers, or a name. May be repeated"},
    {"surface", SURFACE, "TREE.stl", "Write the tree's surface, as " MESH_ENDINGS},
    {"preview", PREVIEW, "FILE.png", "Draw the tree from three sides"},
    {"upsampled", UPSAMPLED, "FILE", "Write the denser scan that the tree lies on"},
    {"liver", LIVER, "FILE", "Write the liver that was used, to check or correct it"},
    {0}};

static const char help[] =
    "Finds the tree of ducts or vessels in a CT of the liver, on its slices and on generated ones "
    "between them. OUT is a label map: NIfTI, NRRD or MetaImage.\v"
    "Examples:\n"
    "  slicefill ducts ct.nii.gz --output tree.nii.gz --surface tree.stl\n"
    "  slicefill ducts dicom/ -o veins.seg.nrrd --target vessels --mask liver.nii\n\n"
    "The shipped model has been checked on real vessels and on simulated ducts, never on real "
    "ducts.";

static const slicer_module module = {
    "Segmentation", "Duct Tree",
    "Finds the tree of ducts or vessels in a CT of the liver with thick slices. The shipped model "
    "has been checked on real vessels and on simulated ducts, never on real ducts.",
    (const slicer_parameter[]){
        {"image", "scan", NULL, "Scan", "A CT of the liver", .attributes = SLICER_SCAN},
        {"image", "mask", "mask", "Liver", "Optional; without it, the liver is found",
         .attributes = SLICER_LABELS},
        {"string-enumeration", "target", "target", "Target",
         "Dark ducts, or vessels filled with contrast", .choices = TARGETS},
        SLICER_FACTOR,
        {"image", "tree", "output", "Tree", "Receives the tree, on the denser slices",
         .attributes = SLICER_LABELS " reference=\"scan\"", .is_output = true},
        {"geometry", "surface", "surface", "Surface", "Receives its surface; optional",
         .attributes = SLICER_SURFACE " reference=\"scan\"", .is_output = true},
        {"image", "denser", "upsampled", "Denser scan",
         "Receives the real and the generated slices; optional",
         .attributes = SLICER_SCAN " reference=\"scan\"", .is_output = true},
        {0}},
    (const slicer_parameter[]){{"string", "maskLabels", "mask-label", "Labels of the liver",
                                .description = "Numbers such as 1,3,5-8, or a segment's name"},
                               SLICER_AXIS,
                               SLICER_DEVICE,
                               SLICER_TRAINED_MODEL,
                               {0}}};

static void parse(void *target, int key, char *text) {
    ducts_arguments *arguments = target;
    switch (key) {
    case TARGET:
        arguments->kind = &kinds[argument_as_choice("--target", text, TARGETS)];
        break;
    case MASK:
        arguments->mask_path = text;
        break;
    case MASK_LABEL:
        g_ptr_array_add(arguments->mask_labels, text);
        break;
    case SURFACE:
        arguments->surface_path = argument_as_mesh_path("--surface", text);
        break;
    case PREVIEW:
        arguments->preview_path = argument_with_ending("--preview", text, ".png");
        break;
    case UPSAMPLED:
        arguments->upsampled_path = text;
        break;
    case LIVER:
        arguments->liver_path = text;
        break;
    case OPTIONS_END:
        if (arguments->mask_labels->len && !arguments->mask_path)
            wrong_usage("--mask-label needs --mask");
        break;
    }
}

/* Its `labels` are the mask, or NULL. */
static study *read_inputs(const ducts_arguments *arguments, GError **error) {
    const char *path = arguments->denser.job.input_path;
    if (arguments->mask_path)
        return study_read_unmatched(arguments->mask_path, ROLE_LABELS, path,
                                    arguments->denser.processor.threads, error);
    g_autoptr(study) inputs = g_new0(study, 1);
    inputs->image = volume_read(path, ROLE_IMAGE, error);
    return inputs->image ? g_steal_pointer(&inputs) : NULL;
}

static bool wants_surface(const ducts_arguments *arguments) {
    return arguments->surface_path || arguments->preview_path;
}

static bool prepare(ducts_arguments *arguments, const study *inputs, GError **error) {
    denser_task *denser = &arguments->denser;
    task *job = &denser->job;
    volume_file *scan = inputs->image;
    if (scan->frames > 1)
        return FAIL(error, "%s: has %" PRId64 " %ss; it must have one", scan->path, scan->frames,
                    volume_frame_noun(scan));
    denser->options.target = arguments->kind->option;
    volume_protect(scan, job->outputs);
    volume_protect(inputs->labels, job->outputs);
    const char *paths[] = {job->output_path, arguments->surface_path, arguments->preview_path,
                           arguments->upsampled_path, arguments->liver_path};
    return denser_plan(denser, scan, error) &&
           denser_check_writable(scan, job->output_path, error) &&
           denser_check_writable(scan, arguments->upsampled_path, error) &&
           denser_check_writable(scan, arguments->liver_path, error) &&
           (!wants_surface(arguments) || surfaces_check_plugin(error)) &&
           task_start(job, paths, G_N_ELEMENTS(paths), error);
}

/* An empty label map whose label 1 is named. */
static volume_file *new_labels(const volume_file *like, const tree_kind *kind, const char *path,
                               GError **error) {
    volume_file *labels = volume_new_bytes(like, path, error);
    if (labels) {
        named_label named = {g_strdup(kind->name), .label = 1, .has_colour = true};
        memcpy(named.colour, kind->colour, sizeof named.colour);
        g_array_append_val(labels->names, named);
    }
    return labels;
}

/* With --upsampled, the scan becomes the denser one. */
static bool find_tree(ducts_arguments *arguments, const study *inputs, const volume_file *tree,
                      const volume_file *liver, slicefill_summary *summary, GError **error) {
    denser_task *denser = &arguments->denser;
    slicefill_denser_options settings = denser->options;
    const slicefill_volume scan = volume_frame(inputs->image, 0), output = volume_frame(tree, 0);
    slicefill_volume liver_view, upsampled;
    g_auto(liver_mask) mask = {0};
    if (inputs->labels) {
        if (!liver_mask_make(&mask, inputs->labels, arguments->mask_labels, inputs->image, error))
            return false;
        task_say(&denser->job, "  the liver is from %s", mask.description);
        settings.mask = &mask.voxels;
    }
    if (liver) {
        liver_view = volume_frame(liver, 0);
        settings.liver = &liver_view;
    }
    if (arguments->upsampled_path) {
        denser->job.bar.span = 0.5;
        if (!denser_upsample(denser, inputs->image, NULL, error))
            return false;
        upsampled = volume_frame(inputs->image, 0);
        settings.upsampled = &upsampled;
    }
    slicefill_error cause;
    const slicefill_status status =
        slicefill_ducts(denser->context, &scan, &output, &settings, summary, &cause);
    volume_file *at_fault = status == SLICEFILL_BAD_LABELS ? inputs->labels : NULL;
    return status == SLICEFILL_OK ||
           study_failure(&(study){.labels = at_fault ? at_fault : inputs->image}, status, &cause,
                         error);
}

static bool add_surface(ducts_arguments *arguments, const volume_file *tree, const char *caution,
                        GError **error) {
    task *job = &arguments->denser.job;
    const int threads = arguments->denser.processor.threads;
    g_autoptr(GPtrArray) every_label = g_ptr_array_new();
    g_autoptr(GArray) surfaces = surfaces_make(tree, every_label, threads, error);
    if (!surfaces)
        return false;
    surface_preview_add(job->outputs, arguments->preview_path, surfaces, job->input_path, caution,
                        threads);
    return !arguments->surface_path ||
           surfaces_write(surfaces, arguments->surface_path, job->outputs, error);
}

/* The library takes a voxel for a box, and a tilted gantry makes it lean. */
static double millilitres_of(double mm3, const voxel_grid *grid) {
    const double box = grid_spacing(grid, 0) * grid_spacing(grid, 1) * grid_spacing(grid, 2);
    return mm3 / box * affine_volume(&grid->to_lps) / 1000;
}

static void report_tree(ducts_arguments *arguments, const volume_file *tree,
                        const slicefill_summary *summary) {
    task *job = &arguments->denser.job;
    const double liver_ml = millilitres_of(summary->liver_mm3, &tree->grid);
    if (!arguments->mask_path && summary->liver_mm3 > 0)
        task_say(job, "  the liver was found without a mask, and has %.0f mL; --liver writes it",
                 liver_ml);
    denser_report(&arguments->denser, tree, summary);
    task_say(job, "%s", summary->validation);
    json_object_update_new(job->report,
                           json_pack("{s:s, s:f, s:I, s:f, s:s}", "target", arguments->kind->option,
                                     "volume_ml", millilitres_of(summary->tree_mm3, &tree->grid),
                                     "pieces", (json_int_t)summary->pieces, "liver_ml", liver_ml,
                                     "validation", summary->validation));
}

static bool run(ducts_arguments *arguments, GError **error) {
    denser_task *denser = &arguments->denser;
    task *job = &denser->job;
    g_autoptr(study) inputs = read_inputs(arguments, error);
    if (!inputs || (inputs->labels && !volume_make_even(inputs->labels, error)) ||
        !prepare(arguments, inputs, error))
        return false;
    volume_file denser_scan = *inputs->image;
    volume_make_denser(&denser_scan, denser->grid.axis, denser->options.factor);
    g_autoptr(volume_file) tree =
        new_labels(&denser_scan, arguments->kind, job->output_path, error);
    g_autoptr(volume_file) liver = NULL;
    if (!tree || (arguments->liver_path &&
                  !(liver = new_labels(inputs->image, &liver_kind, arguments->liver_path, error))))
        return false;
    slicefill_summary summary = SLICEFILL_SUMMARY_INIT;
    if (!find_tree(arguments, inputs, tree, liver, &summary, error) ||
        !volume_write(tree, tree->path, job->outputs, error) ||
        (liver && !volume_write(liver, liver->path, job->outputs, error)) ||
        (arguments->upsampled_path &&
         !volume_write(inputs->image, arguments->upsampled_path, job->outputs, error)) ||
        (wants_surface(arguments) && !add_surface(arguments, tree, summary.validation, error)))
        return false;
    report_tree(arguments, tree, &summary);
    g_autofree char *volume = describe_millilitres(millilitres_of(summary.tree_mm3, &tree->grid));
    g_autofree char *done =
        summary.pieces
            ? g_strdup_printf("Found %s of %s in %" PRId64 " piece%s", volume,
                              arguments->kind->option, summary.pieces, plural(summary.pieces))
            : g_strdup_printf("Found no %s", arguments->kind->option);
    if (!task_finish(job, done, error))
        return false;
    if (inputs->labels)
        choice_print_warnings(arguments->mask_labels, inputs->labels);
    else
        volume_print_warnings(inputs->image);
    return true;
}

bool ducts_command(int argc, char **argv, GError **error) {
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    ducts_arguments arguments = {{{&module, .activity = "Finding the tree"}, .factors = "1|2|4"},
                                 kinds,
                                 .mask_labels = words};
    const option_parser parser = {options, parse,
                                  .parts = {{&denser_parser, offsetof(ducts_arguments, denser)}},
                                  .operands = "SCAN --output OUT", .help = help};
    options_parse(&parser, argc, argv, &arguments);
    const bool done = run(&arguments, error);
    denser_task_clear(&arguments.denser);
    return done;
}

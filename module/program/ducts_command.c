#include "ducts/centreline.h"
#include "ducts/liver_mask.h"
#include "ducts/tree_page.h"
#include "ducts/tree_summary.h"
#include "fill/choice.h"
#include "program/commands.h"
#include "program/denser_task.h"
#include "support/text.h"
#include "surface/surface_files.h"
#include "surface/surface_preview.h"
#include "volume/regrid.h"

#define TARGETS "ducts|vessels|both"

typedef struct {
    denser_task denser;
    const char *mask_path, *surface_path, *preview_path, *upsampled_path, *liver_path;
    const char *html_path, *centreline_path;
    GPtrArray *mask_labels;
} ducts_arguments;

enum {
    TARGET = FIRST_COMMAND_KEY,
    MASK,
    MASK_LABEL,
    SURFACE,
    PREVIEW,
    UPSAMPLED,
    LIVER,
    HTML,
    CENTRELINE
};

static const command_option options[] = {
    {"target", TARGET, TARGETS, "Dark ducts (the default), vessels filled with contrast, or both"},
    {"mask", MASK, "LIVER", "A label map of the liver. Without one, the liver is found"},
    {"mask-label", MASK_LABEL, "LABELS",
     "The mask's labels that make up the liver: numbers, or a name. May be repeated"},
    {"html", HTML, "PAGE.html", "Write a page to review: findings, the tree to turn, and slices"},
    {"centreline", CENTRELINE, "FILE.vtp", "Write each branch as a line with its radii"},
    {"surface", SURFACE, "TREE.stl", "Write the tree's surface, as " MESH_ENDINGS},
    {"preview", PREVIEW, "FILE.png", "Draw the tree from three sides"},
    {"upsampled", UPSAMPLED, "FILE",
     "Write the upsampled scan that the tree lies on; into a folder, as DICOM"},
    {"liver", LIVER, "FILE", "Write the liver that was used, to check or correct it"},
    {0}};

static const char help[] =
    "Finds the tree of ducts or vessels in a CT of the liver, on its slices and on generated ones "
    "between them. OUT is a label map, in which 1 is open duct; stones, interruptions and bridges "
    "have labels of their own. It is NIfTI, NRRD or MetaImage, or for a DICOM scan NAME.seg.dcm.\v"
    "Examples:\n"
    "  slicefill ducts ct.nii.gz --output tree.nii.gz --html tree.html\n"
    "  slicefill ducts dicom/ -o veins.seg.nrrd --target vessels --mask liver.nii\n"
    "  slicefill ducts dicom/ -o tree.seg.dcm --target both --upsampled upsampled/\n\n"
    "Each run ends by saying what the model has, and has not, been checked on.";

static const slicer_module module = {
    "Segmentation", "Duct Tree",
    "Finds the tree of ducts or vessels in a CT of the liver with thick slices.",
    (const slicer_parameter[]){
        {"image", "scan", NULL, "Scan", "A CT of the liver", .attributes = SLICER_SCAN},
        {"image", "mask", "mask", "Liver", "Optional; without it, the liver is found",
         .attributes = SLICER_LABELS},
        {"string-enumeration", "target", "target", "Target",
         "Dark ducts, vessels filled with contrast, or both", .choices = TARGETS},
        SLICER_FACTOR,
        {"image", "tree", "output", "Tree", "Receives the tree, on the upsampled slices",
         .attributes = SLICER_LABELS " reference=\"scan\"", .is_output = true},
        {"geometry", "surface", "surface", "Surface", "Receives its surface; optional",
         .attributes = SLICER_SURFACE " reference=\"scan\"", .is_output = true},
        {"image", "denser", "upsampled", "Upsampled scan",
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
    static const char *const targets[] = {"ducts", "vessels", "both"};
    ducts_arguments *arguments = target;
    switch (key) {
    case TARGET:
        arguments->denser.options.target = targets[argument_as_choice("--target", text, TARGETS)];
        break;
    case HTML:
        arguments->html_path = argument_with_ending("--html", text, ".html");
        break;
    case CENTRELINE:
        arguments->centreline_path = argument_with_ending("--centreline", text, ".vtp");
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
    return arguments->surface_path || arguments->preview_path || arguments->html_path;
}

static bool check_scan(const volume_file *scan, const char *model, GError **error) {
    if (scan->frames > 1)
        return FAIL(error, "%s: has %" PRId64 " %ss; it must have one", scan->path, scan->frames,
                    volume_frame_noun(scan));
    if (!model && *scan->modality && !g_str_equal(scan->modality, "CT"))
        return FAIL(error, "%s: is %s, and the shipped model finds trees only in CT", scan->path,
                    scan->modality);
    return true;
}

static bool check_outputs(ducts_arguments *arguments, const study *inputs,
                          const volume_file *labels, GError **error) {
    task *job = &arguments->denser.job;
    const char *upsampled = arguments->upsampled_path;
    const bool is_series = upsampled && *inputs->image->modality && is_folder_name(upsampled);
    if (is_series && arguments->denser.options.factor == 1)
        return FAIL(error, "%s: would only be a copy of the series, since --factor is 1",
                    upsampled);
    volume_protect(inputs->image, job->outputs);
    volume_protect(inputs->labels, job->outputs);
    const char *paths[] = {job->output_path,          arguments->surface_path,
                           arguments->preview_path,   is_series ? NULL : upsampled,
                           arguments->liver_path,     arguments->html_path,
                           arguments->centreline_path};
    return denser_check_writable(labels, job->output_path, error) &&
           denser_check_writable(labels, arguments->liver_path, error) &&
           denser_check_writable(inputs->image, upsampled, error) &&
           surfaces_check_writable(arguments->surface_path, error) &&
           centreline_check_writable(arguments->centreline_path, error) &&
           task_start(job, paths, G_N_ELEMENTS(paths), error);
}

static volume_file *new_labels(volume_file *scan, int axis, int factor, const char *path,
                               GError **error) {
    volume_file like = *scan;
    volume_make_denser(&like, axis, factor);
    volume_file *labels = volume_new_bytes(&like, path, error);
    if (labels) {
        labels->role = ROLE_LABELS;
        labels->scan = scan;
    }
    return labels;
}

static void name_liver(volume_file *liver, bool is_given) {
    const named_label named = {g_strdup("Liver"),
                               .label = 1,
                               .has_colour = true,
                               .colour = {0.87, 0.51, 0.4},
                               .algorithm = is_given ? NULL : "AUTOMATIC",
                               .type = "ORGAN",
                               .is_own_work = !is_given};
    g_array_append_val(liver->names, named);
}

/* With --upsampled, the scan becomes the denser one. */
static bool find_tree(ducts_arguments *arguments, const study *inputs, const volume_file *tree,
                      const volume_file *liver, slicefill_summary *summary, GError **error) {
    denser_task *denser = &arguments->denser;
    slicefill_denser_options settings = denser->options;
    const slicefill_volume scan = volume_frame(inputs->image, 0), output = volume_frame(tree, 0);
    slicefill_volume upsampled;
    g_auto(liver_mask) mask = {0};
    if (inputs->labels) {
        if (!liver_mask_make(&mask, inputs->labels, arguments->mask_labels, inputs->image, error))
            return false;
        task_say(&denser->job, "  the liver is from %s", mask.description);
        settings.mask = &mask.voxels;
    }
    const slicefill_volume liver_view = volume_frame(liver, 0);
    settings.liver = &liver_view;
    if (arguments->upsampled_path || (arguments->html_path && settings.factor > 1))
        denser->job.bar.span = 0.5;
    if (arguments->upsampled_path) {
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

/* In a file without colours, a stone or an interruption would pass for open duct. */
static bool write_surface(ducts_arguments *arguments, const GArray *surfaces, GError **error) {
    task *job = &arguments->denser.job;
    const char *path = arguments->surface_path;
    if (!has_ending(path, ".stl") || strstr(path, NAME_MARK))
        return surfaces_write(surfaces, path, job->outputs, error);
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(surface));
    g_array_append_vals(open, surfaces->data, 1);
    bool has_others = false;
    for (guint n = 1; n < surfaces->len; n++)
        has_others |= g_array_index(surfaces, surface, n).pieces > 0;
    if (has_others)
        task_say(job, "  STL has no colours, so %s holds only label 1; .ply and .vtp hold all",
                 path);
    return surfaces_write(open, path, job->outputs, error);
}

/* The scan becomes the denser one, if it is not yet. */
static bool add_page(ducts_arguments *arguments, volume_file *scan, const duct_tree *tree,
                     const GArray *surfaces, GError **error) {
    denser_task *denser = &arguments->denser;
    if (!arguments->upsampled_path && tree->factor > 1) {
        denser->job.bar.from += denser->job.bar.span;
        if (!denser_upsample(denser, scan, NULL, error))
            return false;
    }
    g_autoptr(GBytes) page = tree_page(tree, scan, surfaces, denser->processor.threads, error);
    if (page)
        outputs_add(denser->job.outputs, arguments->html_path, page, NULL);
    return page != NULL;
}

static bool add_views(ducts_arguments *arguments, volume_file *scan, const duct_tree *tree,
                      GError **error) {
    task *job = &arguments->denser.job;
    const int threads = arguments->denser.processor.threads;
    g_autoptr(GPtrArray) every_label = g_ptr_array_new();
    g_autoptr(GArray) surfaces = surfaces_make(tree->labels, every_label, threads, error);
    if (!surfaces)
        return false;
    surface_preview_add(job->outputs, arguments->preview_path, surfaces, job->input_path,
                        tree->summary->validation, threads);
    return (!arguments->surface_path || write_surface(arguments, surfaces, error)) &&
           (!arguments->html_path || add_page(arguments, scan, tree, surfaces, error));
}

static bool add_outputs(ducts_arguments *arguments, volume_file *scan, const duct_tree *tree,
                        GError **error) {
    task *job = &arguments->denser.job;
    const char *liver = arguments->liver_path, *upsampled = arguments->upsampled_path,
               *centreline = arguments->centreline_path;
    return volume_write(tree->labels, job->output_path, job->outputs, error) &&
           (!liver || volume_write(tree->liver, liver, job->outputs, error)) &&
           (!upsampled || volume_write(scan, upsampled, job->outputs, error)) &&
           (!centreline || centreline_write(tree, centreline, job->outputs, error)) &&
           (!wants_surface(arguments) || add_views(arguments, scan, tree, error));
}

static void report_tree(ducts_arguments *arguments, const duct_tree *tree) {
    denser_task *denser = &arguments->denser;
    task *job = &denser->job;
    g_autofree char *volumes = tree_label_volumes(tree);
    if (volumes)
        task_say(job, "  %s", volumes);
    const double liver_ml = tree_millilitres(tree, tree->summary->liver_mm3);
    if (!arguments->mask_path && liver_ml > 0)
        task_say(job, "  the liver was found without a mask, and has %.0f mL; --liver writes it",
                 liver_ml);
    denser_report(denser, tree->labels, tree->summary, tree_doubts_liver(tree));
    json_object_set_new(job->report, "target", json_string(denser->options.target));
    tree_add_to_report(tree, job->report);
}

static bool finish(ducts_arguments *arguments, const study *inputs, const duct_tree *tree,
                   GError **error) {
    task *job = &arguments->denser.job;
    task_say(job, "%s", tree->summary->validation);
    const bool is_vessels = g_str_equal(arguments->denser.options.target, "vessels");
    g_autofree char *done = tree_headline(tree, is_vessels ? "vessels" : "ducts");
    if (!task_finish(job, done, error))
        return false;
    if (inputs->labels)
        choice_print_warnings(arguments->mask_labels, inputs->labels);
    else
        volume_print_warnings(inputs->image);
    volume_print_warnings(tree->labels);
    volume_print_warnings(tree->liver);
    return true;
}

static bool run(ducts_arguments *arguments, GError **error) {
    denser_task *denser = &arguments->denser;
    if (!denser->options.target)
        denser->options.target = "ducts";
    g_autoptr(study) inputs = read_inputs(arguments, error);
    if (!inputs || !check_scan(inputs->image, denser->options.model, error) ||
        (inputs->labels && !volume_make_even(inputs->labels, error)))
        return false;
    volume_file *scan = inputs->image;
    const voxel_grid scan_grid = scan->grid;
    if (!denser_plan(denser, scan, error))
        return false;
    const int axis = denser->grid.axis, factor = denser->options.factor;
    /* The page needs the liver, also where it is not written. */
    const char *liver_path = arguments->liver_path ? arguments->liver_path : "liver.nrrd";
    g_autoptr(volume_file) labels = new_labels(scan, axis, factor, denser->job.output_path, error);
    g_autoptr(volume_file) liver = labels ? new_labels(scan, axis, 1, liver_path, error) : NULL;
    slicefill_summary summary = SLICEFILL_SUMMARY_INIT;
    if (!liver || !check_outputs(arguments, inputs, labels, error) ||
        !find_tree(arguments, inputs, labels, liver, &summary, error))
        return false;
    g_autoptr(json_t) report = json_loads(summary.report, 0, NULL);
    if (!report)
        g_error("out of memory");
    tree_name_labels(labels, report);
    name_liver(liver, inputs->labels != NULL);
    const duct_tree tree = {scan_grid, liver, labels, axis, factor, &summary, report};
    report_tree(arguments, &tree);
    return add_outputs(arguments, scan, &tree, error) && finish(arguments, inputs, &tree, error);
}

bool ducts_command(int argc, char **argv, GError **error) {
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    ducts_arguments arguments = {{{&module, .activity = "Finding the tree"}, .factors = "1|2|4"},
                                 .mask_labels = words};
    const option_parser parser = {options, parse,
                                  .parts = {{&denser_parser, offsetof(ducts_arguments, denser)}},
                                  .operands = "SCAN --output OUT", .help = help};
    options_parse(&parser, argc, argv, &arguments);
    const bool done = run(&arguments, error);
    denser_task_clear(&arguments.denser);
    return done;
}

#include "files/cases.h"
#include "program/itk_snap_plugin.h"
#include "support/number_list.h"
#include "support/text.h"

enum {
    SLICES = FIRST_COMMAND_KEY,
    JOIN,
    EXCLUDE,
    EXTEND,
    OVER,
    INTENSITY_RANGE,
    REFILL,
    REDO_ERASED,
    NEW_OPTIONS,
    REFILL_FROM,
    FORCE,
    PREVIEW,
    REPORT,
    HTML,
    UNCERTAINTY,
    PROGRESS_TAGS,
    LAYER
};

static const command_option setting_options[] = {
    {"method", 'm', "NAME", "One of these, the first by default: "},
    {"slices", SLICES, "LIST",
     "The drawn slices, from 0, such as 0,4,8 or 0-40:4. They are always joined"},
    {"join", JOIN, "LABELS",
     "Fill every gap of these labels, even one that seems to part two things. As for --label"},
    {"exclude", EXCLUDE, "LABELS", "Leave these labels as they are. As for --label"},
    {"extend", EXTEND, NULL, "Carry each part beyond its outermost drawn slices, until it ends"},
    {"over", OVER, "LABELS", "Labels that may be painted over, given as for --label"},
    {"intensity-range", INTENSITY_RANGE, "LOW,HIGH", "Fill only where the scan is within"},
    {"refill", REFILL, NULL,
     "LABELS is a corrected output: what was edited counts as drawn, and the gaps beside it are "
     "filled anew"},
    {"redo-erased", REDO_ERASED, NULL, "A refill that also fills again what was erased"},
    {"new-options", NEW_OPTIONS, NULL,
     "A refill that takes over none of the earlier fill's options"},
    {"force", FORCE, NULL, "Replace an output even if it has been corrected"},
    {0}};

static const command_option options[] = {
    {"output", 'o', "OUT", "The filled labels; the name's ending picks the format"},
    {"refill-from", REFILL_FROM, "EARLIER",
     "The same, if it was saved under a new name: the earlier output, or its record or report"},
    PREVIEW_OPTION(PREVIEW),
    {"report", REPORT, "FILE.json", "Write what was planned and filled"},
    {"html", HTML, "PAGE.html", "Write a page to review: findings, then each generated slice"},
    {"uncertainty", UNCERTAINTY, "FILE", "Write how unsure each voxel is, from 0 to 100"},
    {"layer", LAYER, "N|NICKNAME",
     "Which segmentation layer of a workspace to fill, counted from 1"},
    {"progress-tags", PROGRESS_TAGS, NULL,
     "Print progress for another program, in 3D Slicer's tags"},
    {0}};

static const char help[] =
    "Fills the slices between the contours in LABELS, a NIfTI, NRRD or MetaImage file, an RT "
    "Structure Set, a DICOM SEG or an "
    "ITK-SNAP workspace. The axis and the drawn slices are found for each label.\v"
    "Examples:\n"
    "  slicefill fill drawn.nii.gz --image scan.nii.gz --output filled.nii.gz\n"
    "  slicefill fill drawn.seg.nrrd -o filled.seg.nrrd --label liver --over fat\n"
    "  slicefill fill rtstruct.dcm --image dicom/ -o filled.dcm --label GTV\n"
    "  slicefill fill patient/ -o filled.dcm\n"
    "  slicefill fill study.itksnap -o filled.itksnap\n"
    "  slicefill fill drawn.mha -o filled.mha --axis z --slices 0-40:4 -m smooth\n"
    "  slicefill fill drawn.nii -o filled.nii --report 1.json --preview filled.png\n"
    "  slicefill fill filled.nii -o again.nii --refill";

static void parse_intensity_range(const char *text, double range[2]) {
    g_auto(GStrv) ends = g_strsplit(text, ",", -1);
    if (g_strv_length(ends) != 2 || !parse_finite(ends[0], &range[0]) ||
        !parse_finite(ends[1], &range[1]) || range[0] > range[1])
        wrong_usage("--intensity-range takes LOW,HIGH such as -100,200, not '%s'", text);
}

static bool is_for_workspace(const fill_arguments *arguments) {
    return has_ending(arguments->shared.labels_path, WORKSPACE_ENDING);
}

static void check_together(const fill_arguments *arguments) {
    if (!arguments->output_path)
        wrong_usage("--output is missing");
    else if (is_for_workspace(arguments))
        argument_with_ending("for a workspace, --output", arguments->output_path, WORKSPACE_ENDING);
    else if (arguments->layer)
        wrong_usage("--layer needs an ITK-SNAP workspace");
    else if (arguments->has_intensity_range && !arguments->shared.image_path &&
             !g_file_test(arguments->shared.labels_path, G_FILE_TEST_IS_DIR))
        wrong_usage("--intensity-range needs --image");
}

static void parse_setting(void *target, int key, char *text) {
    fill_arguments *arguments = target;
    switch (key) {
    case OPTIONS_START:
        *arguments = (fill_arguments){.slices = g_array_new(FALSE, FALSE, sizeof(int64_t)),
                                      .join = g_ptr_array_new(),
                                      .exclude = g_ptr_array_new(),
                                      .over = g_ptr_array_new(),
                                      .summary = stdout,
                                      .started = g_get_monotonic_time()};
        break;
    case 'm':
        arguments->method = argument_as_method(text);
        break;
    case SLICES:
        if (!number_list_parse(text, arguments->slices))
            wrong_usage("--slices takes a list such as 0,4,8 or 0-40:4, not '%s'", text);
        break;
    case JOIN:
        g_ptr_array_add(arguments->join, text);
        break;
    case EXCLUDE:
        g_ptr_array_add(arguments->exclude, text);
        break;
    case EXTEND:
        arguments->extends = true;
        break;
    case OVER:
        g_ptr_array_add(arguments->over, text);
        break;
    case INTENSITY_RANGE:
        parse_intensity_range(text, arguments->intensity_range);
        arguments->has_intensity_range = true;
        break;
    case FORCE:
        arguments->is_forced = true;
        break;
    case REDO_ERASED:
        arguments->is_refill = arguments->redoes_erased = true;
        break;
    case NEW_OPTIONS:
        arguments->is_refill = arguments->has_new_options = true;
        break;
    case REFILL:
        arguments->is_refill = true;
        break;
    }
}

static void parse(void *target, int key, char *text) {
    fill_arguments *arguments = target;
    switch (key) {
    case 'o':
        arguments->output_path = text;
        break;
    case REFILL_FROM:
        arguments->is_refill = true;
        arguments->refill_path = text;
        break;
    case PREVIEW:
        arguments->shared.preview_path = argument_with_ending("--preview", text, ".png");
        break;
    case REPORT:
        arguments->report_path = text;
        break;
    case HTML:
        arguments->html_path = argument_with_ending("--html", text, ".html");
        break;
    case UNCERTAINTY:
        arguments->uncertainty_path = text;
        break;
    case LAYER:
        arguments->layer = text;
        break;
    case PROGRESS_TAGS:
        arguments->wants_progress_tags = true;
        break;
    case OPTIONS_END:
        check_together(arguments);
        break;
    }
}

const option_parser fill_setting_parser = {
    setting_options, parse_setting, .parts = {{&cohort_parser, offsetof(fill_arguments, shared)}},
    .end_help = list_methods_in_help};
const option_parser fill_parser = {options, parse, .parts = {{&fill_setting_parser, 0}}};

void fill_arguments_clear(fill_arguments *arguments) {
    shared_arguments_clear(&arguments->shared);
    g_array_unref(arguments->slices);
    g_ptr_array_unref(arguments->join);
    g_ptr_array_unref(arguments->exclude);
    g_ptr_array_unref(arguments->over);
}

static bool fill_patient_folder(const fill_arguments *given, GError **error) {
    g_autoptr(GArray) cases = cases_find_one(given->shared.labels_path, given->shared.image_path,
                                             given->is_refill, error);
    if (!cases)
        return false;
    fill_arguments arguments = *given;
    arguments.shared.labels_path = g_array_index(cases, case_files, 0).labels_path;
    arguments.shared.image_path = g_array_index(cases, case_files, 0).image_path;
    return fill_files(&arguments, error);
}

bool fill_command(int argc, char **argv, GError **error) {
    const option_parser parser = {
        .parts = {{&fill_parser, 0}}, .operands = "LABELS --output OUT", .help = help};
    g_auto(fill_arguments) arguments = {0};
    options_parse(&parser, argc, argv, &arguments);
    const char *path = arguments.shared.labels_path;
    if (g_file_test(path, G_FILE_TEST_IS_DIR) && is_dicom(path))
        return fill_patient_folder(&arguments, error);
    if (!is_for_workspace(&arguments))
        return fill_files(&arguments, error);
    const itk_snap_plugin *plugin = plugin_load(ITK_SNAP_PLUGIN, error);
    return plugin && plugin->fill_workspace(&arguments, error);
}

#include "fill/fill_preview.h"
#include "fill/summary.h"
#include "program/arguments.h"
#include "program/commands.h"
#include "support/number_list.h"

typedef struct {
    shared_arguments shared;
    const char *output_path, *report_path, *refill_path, *uncertainty_path, *method;
    GArray *slices;
    GPtrArray *over;
    double intensity_range[2];
    bool has_intensity_range;
} fill_arguments;

enum { SLICES = FIRST_COMMAND_KEY, OVER, INTENSITY_RANGE, REFILL_FROM, REPORT, UNCERTAINTY };

static const struct argp_option options[] = {
    {"output", 'o', "OUT", 0, "The filled labels; the name's ending picks the format", 0},
    {"method", 'm', "NAME", 0, "One of these, the first by default: ", 0},
    {"slices", SLICES, "LIST", 0,
     "The drawn slices, from 0, such as 0,4,8 or 0-40:4. They are always joined", 0},
    {"over", OVER, "LABELS", 0, "Labels that may be painted over, given as for --label", 0},
    {"intensity-range", INTENSITY_RANGE, "LOW,HIGH", 0, "Fill only where the scan is within", 0},
    {"refill-from", REFILL_FROM, "REPORT.json", 0,
     "The report of the fill that LABELS was corrected from: edited slices count as drawn, and "
     "the rest is filled anew",
     0},
    {"report", REPORT, "FILE.json", 0, "Write what was planned and filled", 0},
    {"uncertainty", UNCERTAINTY, "FILE", 0, "Write how unsure each voxel is, from 0 to 100", 0},
    {0}};

static const char help[] =
    "Fills the slices between the contours in LABELS, a NIfTI, NRRD or MetaImage file. The axis "
    "and the drawn slices are found for each label.\v"
    "Examples:\n"
    "  slicefill fill drawn.nii.gz --image scan.nii.gz --output filled.nii.gz\n"
    "  slicefill fill drawn.seg.nrrd -o filled.seg.nrrd --label liver --over fat\n"
    "  slicefill fill drawn.mha -o filled.mha --axis z --slices 0-40:4 -m smooth\n"
    "  slicefill fill drawn.nii -o filled.nii --report 1.json --preview filled.png\n"
    "  slicefill fill corrected.nii -o again.nii --refill-from 1.json";

static void parse_intensity_range(struct argp_state *state, const char *text, double range[2]) {
    g_auto(GStrv) ends = g_strsplit(text, ",", -1);
    if (g_strv_length(ends) != 2 || !parse_finite(ends[0], &range[0]) ||
        !parse_finite(ends[1], &range[1]) || range[0] > range[1])
        argp_error(state, "--intensity-range takes LOW,HIGH such as -100,200, not '%s'", text);
}

static error_t parse(int key, char *text, struct argp_state *state) {
    fill_arguments *arguments = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->shared;
        break;
    case 'o':
        arguments->output_path = text;
        break;
    case 'm':
        arguments->method = argument_as_method(state, text);
        break;
    case SLICES:
        if (!number_list_parse(text, arguments->slices))
            argp_error(state, "--slices takes a list such as 0,4,8 or 0-40:4, not '%s'", text);
        break;
    case OVER:
        g_ptr_array_add(arguments->over, text);
        break;
    case INTENSITY_RANGE:
        parse_intensity_range(state, text, arguments->intensity_range);
        arguments->has_intensity_range = true;
        break;
    case REFILL_FROM:
        arguments->refill_path = text;
        break;
    case REPORT:
        arguments->report_path = text;
        break;
    case UNCERTAINTY:
        arguments->uncertainty_path = text;
        break;
    case ARGP_KEY_END:
        if (!arguments->output_path)
            argp_error(state, "--output is missing");
        if (arguments->has_intensity_range && !arguments->shared.image_path)
            argp_error(state, "--intensity-range needs --image");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static bool check_outputs(const fill_arguments *arguments, const study *pair, output_set *outputs,
                          GError **error) {
    const shared_arguments *shared = &arguments->shared;
    outputs_protect(outputs, shared->model);
    outputs_protect(outputs, arguments->refill_path);
    volume_protect(pair->image, outputs);
    /* The labels may be replaced by the output alone, and only if it names them. */
    g_autoptr(output_set) others = outputs_new();
    volume_protect(pair->labels, others);
    if (!is_same_file(shared->labels_path, arguments->output_path))
        volume_protect(pair->labels, outputs);
    const char *extras[] = {arguments->report_path, shared->preview_path,
                            arguments->uncertainty_path};
    for (size_t n = 0; n < G_N_ELEMENTS(extras); n++)
        if (!outputs_check(others, extras[n], error) || !outputs_check(outputs, extras[n], error))
            return false;
    return outputs_check(outputs, arguments->output_path, error) &&
           volume_check_writable(pair->labels, arguments->output_path, error);
}

static bool write_outputs(const fill_arguments *arguments, const study *pair, json_t *report,
                          output_set *outputs, GError **error) {
    if (!volume_write(pair->labels, arguments->output_path, outputs, error))
        return false;
    if (arguments->report_path) {
        g_autofree char *json = json_dumps(report, JSON_INDENT(2));
        g_autofree char *text = g_strconcat(json, "\n", NULL);
        outputs_add_text(outputs, arguments->report_path, text);
    }
    if (arguments->shared.preview_path) {
        g_autoptr(GBytes) png = fill_preview(pair, report);
        outputs_add(outputs, arguments->shared.preview_path, png, NULL);
    }
    return outputs_commit(outputs, error);
}

static bool run(const fill_arguments *arguments, GError **error) {
    const shared_arguments *shared = &arguments->shared;
    g_autoptr(GTimer) timer = g_timer_new();
    g_autoptr(slicefill_context) context = open_context(shared, error);
    g_autoptr(study) pair =
        context ? study_read(shared->labels_path, shared->image_path, shared->threads, error)
                : NULL;
    g_autoptr(output_set) outputs = outputs_new();
    if (!pair || !check_outputs(arguments, pair, outputs, error))
        return false;
    g_autoptr(volume_file) uncertainty = NULL;
    if (arguments->uncertainty_path &&
        !(uncertainty = volume_new_bytes(pair->labels, arguments->uncertainty_path, error)))
        return false;
    const fill_settings settings = {
        .method = arguments->method,
        .model = shared->model,
        .axis = shared->axis,
        .labels = shared->labels,
        .over = arguments->over,
        .slices = arguments->slices,
        .intensity_range = arguments->has_intensity_range ? arguments->intensity_range : NULL,
        .refill_path = arguments->refill_path,
        .uncertainty = uncertainty};
    progress_bar bar = progress_bar_start("Filling", shared->is_quiet);
    g_autoptr(json_t) report = fill_study(context, pair, &settings, &bar, error);
    progress_bar_erase(&bar);
    if (!report || (uncertainty && !volume_write(uncertainty, uncertainty->path, outputs, error)) ||
        !write_outputs(arguments, pair, report, outputs, error))
        return false;
    if (!shared->is_quiet)
        summary_print(stdout, report, pair->labels, arguments->output_path,
                      g_timer_elapsed(timer, NULL));
    return true;
}

bool fill_command(int argc, char **argv, GError **error) {
    const struct argp parser = {
        options, parse, "LABELS --output OUT", help, shared_parsers, list_methods_in_help, NULL};
    g_autoptr(GArray) slices = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GPtrArray) over = g_ptr_array_new();
    fill_arguments arguments = {.slices = slices, .over = over};
    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    const bool done = run(&arguments, error);
    shared_arguments_clear(&arguments.shared);
    return done;
}

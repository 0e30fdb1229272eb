#include "evaluate/csv.h"
#include "evaluate/page.h"
#include "evaluate/table.h"
#include "evaluate/trial.h"
#include "files/cases.h"
#include "fill/choice.h"
#include "program/arguments.h"
#include "program/commands.h"
#include "support/text.h"

typedef struct {
    shared_arguments shared;
    evaluation_settings settings;
    const char *csv_path, *gap_csv_path, *curve_csv_path, *html_path;
    bool wants_every_label;
} evaluate_arguments;

enum {
    EVERY = FIRST_COMMAND_KEY,
    NO_TIPS,
    EXTEND,
    TOLERANCE,
    CSV,
    GAP_CSV,
    CURVE_CSV,
    HTML,
    PER_LABEL
};

static const command_option options[] = {
    {"method", 'm', "NAMES",
     "Methods to compare, as a list or repeated; sbi is always added. The first by default: "},
    {"every", EVERY, "N",
     "Keep slices at most N apart (default: 4). Several, such as 2,4,8, show how few are enough"},
    {"no-tips", NO_TIPS, NULL, "Do not keep each structure's first and last slices"},
    {"extend", EXTEND, NULL, "Fill with --extend"},
    {"tolerance", TOLERANCE, "MM", "For surface Dice and added path length (default: 2)"},
    {"per-label", PER_LABEL, NULL, "Print every metric for every label"},
    {"csv", CSV, "FILE", "Write a row for each label and method"},
    {"gap-csv", GAP_CSV, "FILE", "Write a row for each gap and method"},
    {"curve-csv", CURVE_CSV, "FILE", "Write a row for each whole label, --every and method"},
    {"html", HTML, "FILE", "Write one page with tables, plots and the worst gaps"},
    {0}};

static const char help[] =
    "Thins finished contours along z, or along --axis, fills them with each method, and measures "
    "how well the hidden slices come back. LABELS is a file or a folder. A folder holds label "
    "maps, "
    "whose scans have the same names in the folder given as --image; or it holds a folder for each "
    "case, with labels.* and image.* in it.\v"
    "Examples:\n"
    "  slicefill evaluate liver.nii.gz --image ct.nii.gz --preview check.png\n"
    "  slicefill evaluate labelsTr --image imagesTr --every 6 --html check.html\n"
    "  slicefill evaluate cases --every 2,4,8 --no-tips --extend --html few.html\n"
    "  slicefill evaluate cases --method deep,smooth,mbi --csv scores.csv";

/* Returns the method's index. */
static int add_method(evaluation_settings *settings, const char *name) {
    for (int method = 0; method < settings->method_count; method++)
        if (g_str_equal(settings->methods[method], name))
            return method;
    g_assert(settings->method_count < MOST_METHODS);
    settings->methods[settings->method_count] = name;
    return settings->method_count++;
}

static void parse_methods(const char *text, evaluation_settings *settings) {
    g_auto(GStrv) names = g_strsplit(*text ? text : ",", ",", -1);
    for (char **name = names; *name; name++)
        add_method(settings, argument_as_method(g_strstrip(*name)));
}

static void parse_paces(const char *text, evaluation_settings *settings) {
    g_auto(GStrv) words = g_strsplit(*text ? text : ",", ",", -1);
    for (char **word = words; *word; word++) {
        if (settings->pace_count == MOST_PACES)
            wrong_usage("--every takes at most %d values", MOST_PACES);
        settings->paces[settings->pace_count++] =
            argument_as_count("--every", g_strstrip(*word), 2);
    }
}

static void finish_settings(evaluate_arguments *arguments) {
    const shared_arguments *shared = &arguments->shared;
    evaluation_settings *settings = &arguments->settings;
    if (!settings->method_count)
        add_method(settings, slicefill_method_name(0));
    if (!settings->pace_count)
        settings->paces[settings->pace_count++] = 4;
    settings->baseline = add_method(settings, "sbi");
    settings->model = shared->model;
    settings->device = shared->processor.device;
    settings->axis = shared->axis == SLICEFILL_FIND_AXIS ? 2 : shared->axis;
    settings->labels = shared->labels;
    settings->wants_preview = shared->preview_path != NULL;
    settings->wants_worst_gaps = arguments->html_path != NULL;
    settings->wants_curves = arguments->curve_csv_path != NULL;
}

static void parse(void *target, int key, char *text) {
    evaluate_arguments *arguments = target;
    evaluation_settings *settings = &arguments->settings;
    switch (key) {
    case OPTIONS_START:
        *settings = (evaluation_settings){.tolerance = 2};
        break;
    case 'm':
        parse_methods(text, settings);
        break;
    case EVERY:
        parse_paces(text, settings);
        break;
    case NO_TIPS:
        settings->omits_tips = true;
        break;
    case EXTEND:
        settings->extends = true;
        break;
    case CURVE_CSV:
        arguments->curve_csv_path = text;
        break;
    case TOLERANCE:
        if (!parse_finite(text, &settings->tolerance) || settings->tolerance < 0)
            wrong_usage("--tolerance takes millimetres, such as 1.5, not '%s'", text);
        break;
    case PER_LABEL:
        arguments->wants_every_label = true;
        break;
    case CSV:
        arguments->csv_path = text;
        break;
    case GAP_CSV:
        arguments->gap_csv_path = text;
        break;
    case HTML:
        arguments->html_path = text;
        break;
    case OPTIONS_END:
        finish_settings(arguments);
        break;
    }
}

static bool check_outputs(const evaluate_arguments *arguments, const GArray *cases,
                          output_set *outputs, GError **error) {
    outputs_protect(outputs, arguments->shared.model);
    for (guint n = 0; n < cases->len; n++) {
        outputs_protect(outputs, g_array_index(cases, case_files, n).labels_path);
        outputs_protect(outputs, g_array_index(cases, case_files, n).image_path);
    }
    return outputs_check(outputs, arguments->csv_path, error) &&
           outputs_check(outputs, arguments->gap_csv_path, error) &&
           outputs_check(outputs, arguments->curve_csv_path, error) &&
           outputs_check(outputs, arguments->html_path, error) &&
           outputs_check(outputs, arguments->shared.preview_path, error);
}

static study *read_case(const case_files *files, int threads, GError **error) {
    g_autoptr(study) pair =
        study_read_unmatched(files->labels_path, ROLE_LABELS, files->image_path, threads, error);
    if (!pair)
        return NULL;
    study_take_first_modality(pair);
    return study_match(pair, threads, error) ? g_steal_pointer(&pair) : NULL;
}

/* A bad case among several is noted and passed over. If all are bad, the first is the error. */
static bool run_cases(slicefill_context *context, const shared_arguments *shared,
                      const GArray *cases, evaluation *results, output_set *outputs,
                      GError **error) {
    progress_bar bar = progress_bar_start("Evaluating", shared->is_quiet);
    g_autoptr(GError) first_failure = NULL;
    for (guint n = 0; n < cases->len; n++) {
        const case_files *files = &g_array_index(cases, case_files, n);
        bar.span = 1.0 / cases->len;
        bar.from = n * bar.span;
        g_autoptr(GError) failure = NULL;
        g_autoptr(study) pair = read_case(files, shared->processor.threads, &failure);
        if (pair) {
            volume_protect(pair->labels, outputs);
            volume_protect(pair->image, outputs);
            volume_print_warnings(pair->labels);
        }
        /* One case of a folder need not have every named label. */
        if (pair && (cases->len > 1 || choice_check(shared->labels, pair->labels, &failure)) &&
            trial_run(context, pair, files->name, results, &bar, &failure))
            continue;
        g_ptr_array_add(results->skipped, g_strdup(failure->message));
        if (!first_failure)
            first_failure = g_steal_pointer(&failure);
    }
    progress_bar_erase(&bar);
    if (!results->case_count)
        g_propagate_error(error, g_steal_pointer(&first_failure));
    return results->case_count > 0;
}

static void add_text(output_set *outputs, const char *path, char *text) {
    outputs_add_text(outputs, path, text);
    g_free(text);
}

static bool run(const evaluate_arguments *arguments, GError **error) {
    const shared_arguments *shared = &arguments->shared;
    g_autoptr(slicefill_context) context = open_context(&shared->processor, error);
    g_autoptr(GArray) cases =
        context ? cases_find(shared->labels_path, shared->image_path, false, error) : NULL;
    g_autoptr(output_set) outputs = outputs_new();
    for (guint n = 0; cases && n < cases->len; n++)
        if (g_array_index(cases, case_files, n).problem)
            return FAIL(error, "%s", g_array_index(cases, case_files, n).problem);
    g_autoptr(evaluation) results = evaluation_new(&arguments->settings);
    if (!cases || !check_outputs(arguments, cases, outputs, error) ||
        !run_cases(context, shared, cases, results, outputs, error))
        return false;
    if (shared->preview_path && !results->preview)
        return FAIL(error, "--preview needs a gap, and every label is thinned to one slice");
    g_autoptr(GArray) curves = curves_of(results);
    evaluation_mark_difficult(results);
    g_autoptr(GArray) groups = groups_summarise(results);
    g_autofree char *source = g_path_get_basename(shared->labels_path);
    if (arguments->csv_path)
        add_text(outputs, arguments->csv_path, csv_of_groups(results, groups));
    if (arguments->gap_csv_path)
        add_text(outputs, arguments->gap_csv_path, csv_of_gaps(results));
    if (arguments->curve_csv_path)
        add_text(outputs, arguments->curve_csv_path, csv_of_curves(&results->settings, curves));
    if (arguments->html_path) {
        g_autoptr(GBytes) page = page_of(results, groups, curves, source);
        outputs_add(outputs, arguments->html_path, page, NULL);
    }
    if (shared->preview_path) {
        g_autoptr(GBytes) png = sheet_to_png(results->preview);
        outputs_add(outputs, shared->preview_path, png, NULL);
    }
    if (!outputs_commit(outputs, error))
        return false;
    if (!shared->is_quiet) {
        table_print(stdout, results, groups, arguments->wants_every_label);
        table_print_curves(stdout, &results->settings, curves);
    }
    for (guint n = 0; n < results->skipped->len; n++)
        print_line(shared->is_quiet ? stderr : stdout, "Skipped %s",
                   (const char *)results->skipped->pdata[n]);
    return true;
}

bool evaluate_command(int argc, char **argv, GError **error) {
    const option_parser parser = {options,
                                  parse,
                                  .parts = {{&shared_parser, offsetof(evaluate_arguments, shared)}},
                                  .operands = "LABELS",
                                  .help = help,
                                  .end_help = list_methods_in_help};
    evaluate_arguments arguments = {0};
    options_parse(&parser, argc, argv, &arguments);
    const bool done = run(&arguments, error);
    shared_arguments_clear(&arguments.shared);
    return done;
}

/* `slicefill fill` as a CLI module of 3D Slicer. */
#include "program/commands.h"
#include "program/fill_files.h"
#include "program/slicer_module.h"

typedef struct {
    fill_arguments fill;
    const char *return_path;
} slicer_arguments;

enum { RETURN_PARAMETER_FILE = 3000 };

static const struct argp_option options[] = {
    {"returnparameterfile", RETURN_PARAMETER_FILE, "FILE", 0, "Write the summary for Slicer", 0},
    {0}};

void slicer_print_description(void) {
    g_autoptr(GString) methods = g_string_new(slicefill_method_name(0));
    for (size_t n = 1; slicefill_method_name(n); n++)
        g_string_append_printf(methods, "|%s", slicefill_method_name(n));
    const slicer_parameter usual[] = {
        {"image", "contours", NULL, "Contours", "Labels drawn on some of the slices",
         .attributes = SLICER_LABELS},
        {"image", "scan", "image", "Scan", "The scan that they were drawn on; optional",
         .attributes = SLICER_SCAN},
        {"image", "filled", "output", "Filled", "Receives the drawn and the filled slices",
         .attributes = SLICER_LABELS " reference=\"contours\"", .is_output = true},
        {0}};
    const slicer_parameter advanced[] = {
        {"string-enumeration", "method", "method", "Method", "How the slices are filled",
         .choices = methods->str},
        SLICER_ONLY_LABELS,
        {"string", "exclude", "exclude", "Leave alone",
         .description = "Labels that are not filled, given in the same way"},
        {"string", "join", "join", "Join",
         .description = "Labels whose every gap is filled, given in the same way"},
        {"string", "over", "over", "Paint over",
         .description = "Labels that may be painted over, given in the same way"},
        SLICER_AXIS,
        {"string", "slices", "slices", "Drawn slices",
         .description = "From 0, such as 0,4,8 or 0-40:4. They are always joined"},
        SLICER_DEVICE,
        {0}};
    slicer_describe(&(slicer_module){"Segmentation", "Fill Slices",
                                     "Fills the slices between drawn contours.", usual, advanced});
}

bool is_called_by_slicer(char **argv) {
    return argv[0] && argv[1] && g_str_has_prefix(argv[1], "--") &&
           g_strv_contains((const char *const *)argv, "--output");
}

static error_t parse(int key, char *text, struct argp_state *state) {
    slicer_arguments *arguments = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &arguments->fill;
    else if (key == RETURN_PARAMETER_FILE)
        arguments->return_path = text;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* Returns the summary, or NULL on failure. */
static char *fill_with_tags(fill_arguments *fill, GError **error) {
    g_autofree char *summary = NULL;
    size_t length;
    if (!(fill->summary = open_memstream(&summary, &length)))
        g_error("out of memory");
    static const wording fields = {.has_fields = true};
    fill->words = &fields;
    fill->wants_progress_tags = true;
    const bool done = fill_files(fill, error);
    fclose(fill->summary);
    return done ? g_strchomp(g_steal_pointer(&summary)) : NULL;
}

static bool run(slicer_arguments *arguments, GError **error) {
    fill_arguments *fill = &arguments->fill;
    g_autoptr(output_set) outputs = outputs_new();
    outputs_protect(outputs, fill->shared.labels_path);
    outputs_protect(outputs, fill->shared.image_path);
    if (!outputs_check(outputs, arguments->return_path, error))
        return false;
    slicer_print_start("Filling");
    g_autofree char *summary = fill_with_tags(fill, error);
    if (!summary)
        return false;
    slicer_print_end(summary);
    slicer_add_return_file(outputs, arguments->return_path, summary);
    return outputs_commit(outputs, error);
}

bool slicer_command(int argc, char **argv, GError **error) {
    const struct argp parser = {
        .options = options, .parser = parse, .args_doc = "LABELS", .children = fill_parsers};
    slicer_arguments arguments = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    const bool done = run(&arguments, error);
    fill_arguments_clear(&arguments.fill);
    return done;
}

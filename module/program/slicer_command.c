/* `slicefill fill` as a CLI module of 3D Slicer. */
#include "program/commands.h"
#include "program/fill_files.h"
#include "program/slicer_module.h"
#include "support/text.h"

#include <errno.h>

typedef struct {
    fill_arguments fill;
    const char *return_path;
} slicer_arguments;

enum { RETURN_PARAMETER_FILE = 3000 };

static const command_option options[] = {
    {"returnparameterfile", RETURN_PARAMETER_FILE, "FILE", "Write the summary for Slicer"}, {0}};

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
        {"boolean", "extend", "extend", "Extend",
         .description = "Carry each part beyond its outermost drawn slices, until it ends",
         .choices = "false"},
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

static void parse(void *target, int key, char *text) {
    slicer_arguments *arguments = target;
    if (key == RETURN_PARAMETER_FILE)
        arguments->return_path = text;
}

/* Returns the summary, or NULL on failure. */
static char *fill_with_tags(fill_arguments *fill, GError **error) {
    if (!(fill->summary = tmpfile())) {
        (void)FAIL(error, "no temporary file can be made: %s", g_strerror(errno));
        return NULL;
    }
    static const wording fields = {.has_fields = true};
    fill->words = &fields;
    fill->wants_progress_tags = true;
    const bool done = fill_files(fill, error);
    g_autofree char *summary = text_take_from(fill->summary);
    return done ? g_strchomp(g_strdup(summary ? summary : "Filled")) : NULL;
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
    const option_parser parser = {options, parse,
                                  .parts = {{&fill_parser, offsetof(slicer_arguments, fill)}},
                                  .operands = "LABELS"};
    slicer_arguments arguments = {0};
    options_parse(&parser, argc, argv, &arguments);
    const bool done = run(&arguments, error);
    fill_arguments_clear(&arguments.fill);
    return done;
}

#include "files/outputs.h"
#include "program/commands.h"
#include "support/text.h"

#include <argp.h>
#include <slicefill.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_WRONG_USAGE };

static const struct {
    const char *name;
    bool (*run)(int argc, char **argv, GError **error);
} commands[] = {{"fill", fill_command}, {"evaluate", evaluate_command}};

static const char help[] =
    "Fills the slices between contours drawn on a CT or MR scan.\n\n"
    "Commands:\n"
    "  fill       Fill the gaps in a label map\n"
    "  evaluate   Thin finished contours, fill them again, and measure the result\v"
    "Examples:\n"
    "  slicefill fill drawn.nii.gz --image scan.nii.gz --output filled.nii.gz\n"
    "  slicefill evaluate finished.nii.gz --image scan.nii.gz --html check.html\n"
    "  slicefill fill --help\n\n"
    "Exit status: 0 done, 1 bad input or failure, 2 wrong usage.\n"
    "This is not a medical device. Review filled contours before you use them.";

static void print_version(FILE *stream, G_GNUC_UNUSED struct argp_state *state) {
    fprintf(stream, "slicefill %s\n", slicefill_version());
}

static int run_command(struct argp_state *state, char *name) {
    for (size_t n = 0; n < G_N_ELEMENTS(commands); n++) {
        if (!g_str_equal(name, commands[n].name))
            continue;
        g_autofree char *full_name = g_strconcat("slicefill ", name, NULL);
        char **argv = state->argv + state->next - 1;
        argv[0] = full_name; /* argp takes the name for its messages from here */
        g_autoptr(GError) error = NULL;
        const bool done = commands[n].run(state->argc - state->next + 1, argv, &error);
        argv[0] = name;
        if (!done)
            print_line(stderr, "slicefill: %s", error->message);
        return done ? EXIT_DONE : EXIT_FAILED;
    }
    argp_error(state, "unknown command '%s'", name);
    return EXIT_WRONG_USAGE;
}

static error_t parse(int key, char *argument, struct argp_state *state) {
    if (key == ARGP_KEY_NO_ARGS)
        argp_state_help(state, stderr, ARGP_HELP_SHORT_USAGE | ARGP_HELP_DOC | ARGP_HELP_EXIT_ERR);
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    *(int *)state->input = run_command(state, argument);
    state->next = state->argc;
    return 0;
}

int main(int argc, char **argv) {
    argp_err_exit_status = EXIT_WRONG_USAGE;
    argp_program_version_hook = print_version;
    outputs_handle_signals();
    const struct argp parser = {.parser = parse, .args_doc = "COMMAND [ARGUMENT...]", .doc = help};
    int status = EXIT_WRONG_USAGE;
    argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &status);
    return status;
}

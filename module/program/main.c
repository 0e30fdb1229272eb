#include "program/itk_snap_plugin.h"
#include "program/node_plugin.h"
#include "storage/outputs.h"
#include "support/text.h"

#include <argp.h>
#include <slicefill.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_WRONG_USAGE };

enum { XML = 1000 };

static bool load_and_serve(int argc, char **argv, GError **error) {
    const itk_snap_plugin *plugin = plugin_load(ITK_SNAP_PLUGIN, error);
    return plugin && plugin->serve(argc, argv, error);
}

static bool load_and_run_node(int argc, char **argv, GError **error) {
    const node_plugin *plugin = plugin_load(NODE_PLUGIN, error);
    return plugin && plugin->run(argc, argv, error);
}

static const struct {
    const char *name;
    command *run;
} commands[] = {{"fill", fill_command},         {"batch", batch_command},
                {"convert", convert_command},   {"evaluate", evaluate_command},
                {"upsample", upsample_command}, {"ducts", ducts_command},
                {"surface", surface_command},   {"serve", load_and_serve},
                {"devices", devices_command},   {"node", load_and_run_node}};

static const struct argp_option options[] = {
    {"xml", XML, NULL, 0, "Describe the program as a CLI module of 3D Slicer", 0}, {0}};

static const char help[] =
    "Fills the slices between contours drawn on a CT or MR scan.\n\n"
    "Commands:\n"
    "  fill       Fill the gaps in a label map\n"
    "  batch      Fill a folder or a list of cases\n"
    "  convert    Write a scan or labels in another format\n"
    "  evaluate   Thin finished contours, fill them again, and measure the result\n"
    "  upsample   Generate the slices between a scan's thick ones\n"
    "  ducts      Find a liver's tree of ducts or vessels in thick slices\n"
    "  surface    Make smooth surfaces of a label map\n"
    "  serve      Fill workspaces that ITK-SNAP submits on this computer\n"
    "  node       Fill the structure sets that a planning system sends, and send them back\n"
    "  devices    List the processors that networks can run on\v"
    "Examples:\n"
    "  slicefill fill drawn.nii.gz --image scan.nii.gz --output filled.nii.gz\n"
    "  slicefill evaluate finished.nii.gz --image scan.nii.gz --html check.html\n"
    "  slicefill ducts ct.nii.gz --output tree.nii.gz --surface tree.stl\n"
    "  slicefill fill --help\n\n"
    "Exit status: 0 done, 1 bad input or failure, 2 wrong usage.\n"
    "This is not a medical device. Review filled contours before you use them.";

static void print_version(FILE *stream, G_GNUC_UNUSED struct argp_state *state) {
    fprintf(stream, "slicefill %s\n", slicefill_version());
}

static int exit_status_of(command *run, int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    if (run(argc, argv, &error))
        return EXIT_DONE;
    print_line(stderr, "slicefill: %s", error->message);
    return EXIT_FAILED;
}

static int run_command(struct argp_state *state, char *name) {
    for (size_t n = 0; n < G_N_ELEMENTS(commands); n++) {
        if (!g_str_equal(name, commands[n].name))
            continue;
        g_autofree char *full_name = g_strconcat("slicefill ", name, NULL);
        char **argv = state->argv + state->next - 1;
        argv[0] = full_name; /* argp takes the name for its messages from here */
        const int status = exit_status_of(commands[n].run, state->argc - state->next + 1, argv);
        argv[0] = name;
        return status;
    }
    argp_error(state, "unknown command '%s'", name);
    return EXIT_WRONG_USAGE;
}

static error_t parse(int key, char *argument, struct argp_state *state) {
    if (key == XML) {
        slicer_print_description();
        exit(EXIT_DONE);
    }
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
    if (is_called_by_slicer(argv))
        return exit_status_of(slicer_command, argc, argv);
    const struct argp parser = {
        .options = options, .parser = parse, .args_doc = "COMMAND [ARGUMENT...]", .doc = help};
    int status = EXIT_WRONG_USAGE;
    argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &status);
    return status;
}

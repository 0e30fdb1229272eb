#include "program/itk_snap_plugin.h"
#include "program/node_plugin.h"
#include "storage/outputs.h"
#include "support/options.h"
#include "support/text.h"

enum { EXIT_DONE, EXIT_FAILED };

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

static const command_option options[] = {
    {"xml", XML, NULL, "Describe the program as a CLI module of 3D Slicer"}, {0}};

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

static int exit_status_of(command *run, int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    if (run(argc, argv, &error))
        return EXIT_DONE;
    print_line(stderr, "slicefill: %s", error->message);
    return EXIT_FAILED;
}

static int run_command(const char *name, int argc, char **argv) {
    for (size_t n = 0; n < G_N_ELEMENTS(commands); n++) {
        if (!g_str_equal(name, commands[n].name))
            continue;
        g_autofree char *full_name = g_strconcat("slicefill ", name, NULL);
        argv[0] = full_name; /* for messages */
        return exit_status_of(commands[n].run, argc, argv);
    }
    wrong_usage("unknown command '%s'", name);
}

static void parse(G_GNUC_UNUSED void *target, G_GNUC_UNUSED int key, G_GNUC_UNUSED char *text) {
    slicer_print_description();
    exit(EXIT_DONE);
}

int main(int argc, char **argv) {
    system_start(argv[0]);
    outputs_handle_signals();
    /* 3D Slicer wants a program for each CLI module, so slicefill_ducts is `slicefill ducts`. */
    g_autofree char *called_as = g_path_get_basename(argv[0]);
    g_strdelimit(called_as, ".", '\0');
    for (size_t n = 0; n < G_N_ELEMENTS(commands); n++)
        if (g_str_has_prefix(called_as, "slicefill_") &&
            g_str_equal(called_as + strlen("slicefill_"), commands[n].name))
            return run_command(commands[n].name, argc, argv);
    argv[0] = "slicefill";
    if (is_called_by_slicer(argv))
        return exit_status_of(slicer_command, argc, argv);
    const option_parser parser = {options, parse, .operands = "COMMAND [ARGUMENT...]",
                                  .help = help};
    const int first = options_parse_leading(&parser, argc, argv);
    if (first < argc)
        return run_command(argv[first], argc - first, argv + first);
    options_print_help(&parser, stderr);
    return EXIT_WRONG_USAGE;
}

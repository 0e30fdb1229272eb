/* The program as a CLI module of 3D Slicer. */
#include "program/commands.h"
#include "program/fill_files.h"
#include "support/progress_bar.h"

typedef struct {
    fill_arguments fill;
    const char *return_path;
} slicer_arguments;

enum { RETURN_PARAMETER_FILE = 3000 };

static const struct argp_option options[] = {
    {"returnparameterfile", RETURN_PARAMETER_FILE, "FILE", 0, "Write the summary for Slicer", 0},
    {0}};

/* Each longflag is an option of `slicefill fill`. Slicer leaves out those that are empty. */
static const char description[] =
    "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n"
    "<executable>\n"
    "  <category>Segmentation</category>\n"
    "  <title>Fill Slices (slicefill)</title>\n"
    "  <description>Fills the slices between drawn contours. This is not a medical device. "
    "Review filled contours before you use them.</description>\n"
    "  <version>%s</version>\n"
    "  <license>Apache-2.0; models CC-BY-SA-4.0</license>\n"
    "  <contributor>The slicefill project</contributor>\n"
    "  <parameters>\n"
    "    <label>Volumes</label>\n"
    "    <description>What to fill, and where to put it</description>\n"
    "    <image type=\"label\">\n"
    "      <name>contours</name><index>0</index><channel>input</channel>\n"
    "      <label>Contours</label>\n"
    "      <description>Labels drawn on some of the slices</description>\n"
    "    </image>\n"
    "    <image type=\"scalar\">\n"
    "      <name>scan</name><longflag>image</longflag><channel>input</channel>\n"
    "      <label>Scan</label>\n"
    "      <description>The scan that they were drawn on; optional</description>\n"
    "    </image>\n"
    "    <image type=\"label\" reference=\"contours\">\n"
    "      <name>filled</name><longflag>output</longflag><channel>output</channel>\n"
    "      <label>Filled</label>\n"
    "      <description>Receives the drawn and the filled slices</description>\n"
    "    </image>\n"
    "    <string>\n"
    "      <name>summary</name><channel>output</channel>\n"
    "      <label>Summary</label>\n"
    "      <description>What was filled, or why nothing was</description>\n"
    "    </string>\n"
    "  </parameters>\n"
    "  <parameters advanced=\"true\">\n"
    "    <label>Advanced</label>\n"
    "    <description>The defaults suit most contours</description>\n"
    "    <string-enumeration>\n"
    "      <name>method</name><longflag>method</longflag>\n"
    "      <label>Method</label>\n"
    "      <description>How the slices are filled</description>\n"
    "      <default>%s</default>%s\n"
    "    </string-enumeration>\n"
    "    <string>\n"
    "      <name>labels</name><longflag>label</longflag>\n"
    "      <label>Only these labels</label>\n"
    "      <description>Numbers such as 1,3,5-8, or a segment's name</description>\n"
    "    </string>\n"
    "    <string>\n"
    "      <name>over</name><longflag>over</longflag>\n"
    "      <label>Paint over</label>\n"
    "      <description>Labels that may be painted over, given in the same way</description>\n"
    "    </string>\n"
    "    <string-enumeration>\n"
    "      <name>axis</name><longflag>axis</longflag>\n"
    "      <label>Axis</label>\n"
    "      <description>The voxel axis (I, J or K) that the slices lie across</description>\n"
    "      <default>auto</default>\n"
    "      <element>auto</element><element>x</element><element>y</element><element>z</element>\n"
    "    </string-enumeration>\n"
    "    <string>\n"
    "      <name>slices</name><longflag>slices</longflag>\n"
    "      <label>Drawn slices</label>\n"
    "      <description>From 0, such as 0,4,8 or 0-40:4. They are always joined</description>\n"
    "    </string>\n"
    "    <string-enumeration>\n"
    "      <name>device</name><longflag>device</longflag>\n"
    "      <label>Device</label>\n"
    "      <description>Where the network runs</description>\n"
    "      <default>auto</default>\n"
    "      <element>auto</element><element>cpu</element><element>cuda</element>\n"
    "    </string-enumeration>\n"
    "  </parameters>\n"
    "</executable>\n";

void slicer_print_description(void) {
    g_autoptr(GString) methods = g_string_new("");
    for (size_t n = 0; slicefill_method_name(n); n++)
        g_string_append_printf(methods, "<element>%s</element>", slicefill_method_name(n));
    printf(description, slicefill_version(), slicefill_method_name(0), methods->str);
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
    fill->wants_progress_tags = true;
    const bool done = fill_files(fill, error);
    fclose(fill->summary);
    return done ? g_strchomp(g_steal_pointer(&summary)) : NULL;
}

static bool return_summary(const char *path, const char *summary, output_set *outputs,
                           GError **error) {
    /* Slicer reads one "name = value" from each line. */
    g_auto(GStrv) lines = g_regex_split_simple("\n *", summary, 0, 0);
    g_autofree char *value = g_strjoinv(" | ", lines);
    g_autofree char *text = g_strdup_printf("summary = %s\n", value);
    outputs_add_text(outputs, path, text);
    return outputs_commit(outputs, error);
}

static bool run(slicer_arguments *arguments, GError **error) {
    fill_arguments *fill = &arguments->fill;
    g_autoptr(output_set) outputs = outputs_new();
    outputs_protect(outputs, fill->shared.labels_path);
    outputs_protect(outputs, fill->shared.image_path);
    if (!outputs_check(outputs, arguments->return_path, error))
        return false;
    puts("<filter-start>\n<filter-name>slicefill</filter-name>\n"
         "<filter-comment>Filling</filter-comment>\n</filter-start>");
    progress_print_tag(0);
    g_autofree char *summary = fill_with_tags(fill, error);
    if (!summary)
        return false;
    progress_print_tag(1);
    g_autofree char *escaped = g_markup_escape_text(summary, -1); /* a name may look like a tag */
    printf("<filter-end>\n<filter-name>slicefill</filter-name>\n</filter-end>\n%s\n", escaped);
    return !arguments->return_path ||
           return_summary(arguments->return_path, summary, outputs, error);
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

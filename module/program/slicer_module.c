#include "program/slicer_module.h"

#include "support/progress_bar.h"

#include <slicefill.h>
#include <stdio.h>

static void print_element(const char *tag, const char *text) {
    printf("      <%s>%s</%s>\n", tag, text, tag);
}

static void print_parameter(const slicer_parameter *own) {
    printf("    <%s%s>\n", own->tag, own->attributes ? own->attributes : "");
    print_element("name", own->name);
    if (own->option)
        print_element("longflag", own->option);
    else if (!own->is_output)
        print_element("index", "0");
    if (own->attributes || own->is_output)
        print_element("channel", own->is_output ? "output" : "input");
    print_element("label", own->label);
    print_element("description", own->description);
    g_auto(GStrv) choices = g_strsplit(own->choices ? own->choices : "", "|", -1);
    if (*choices)
        print_element("default", *choices);
    for (char **choice = choices; *choice && g_str_has_suffix(own->tag, "enumeration"); choice++)
        print_element("element", *choice);
    printf("    </%s>\n", own->tag);
}

void slicer_describe(const slicer_module *module) {
    printf("<?xml version=\"1.0\" encoding=\"utf-8\"?>\n"
           "<executable>\n"
           "  <category>%s</category>\n"
           "  <title>%s (slicefill)</title>\n"
           "  <description>%s This is not a medical device. Review its results before you use "
           "them.</description>\n"
           "  <version>%s</version>\n"
           "  <license>Apache-2.0; models CC-BY-SA-4.0</license>\n"
           "  <contributor>The slicefill project</contributor>\n"
           "  <parameters>\n"
           "    <label>Input and output</label>\n"
           "    <description>What to work on, and where to put the result</description>\n",
           module->category, module->title, module->description, slicefill_version());
    for (const slicer_parameter *parameter = module->usual; parameter->tag; parameter++)
        print_parameter(parameter);
    print_parameter(&(slicer_parameter){"string", "summary", NULL, "Summary",
                                        "What was done, or why nothing was", .is_output = true});
    puts("  </parameters>\n"
         "  <parameters advanced=\"true\">\n"
         "    <label>Advanced</label>\n"
         "    <description>The defaults suit most cases</description>");
    for (const slicer_parameter *parameter = module->advanced; parameter->tag; parameter++)
        print_parameter(parameter);
    puts("  </parameters>\n</executable>");
}

void slicer_print_start(const char *activity) {
    printf("<filter-start>\n<filter-name>slicefill</filter-name>\n"
           "<filter-comment>%s</filter-comment>\n</filter-start>\n",
           activity);
    progress_print_tag(0);
}

void slicer_print_end(const char *summary) {
    progress_print_tag(1);
    g_autofree char *escaped = g_markup_escape_text(summary, -1); /* a name may look like a tag */
    printf("<filter-end>\n<filter-name>slicefill</filter-name>\n</filter-end>\n%s\n", escaped);
}

void slicer_add_return_file(output_set *outputs, const char *path, const char *summary) {
    /* Slicer reads one "name = value" from each line. */
    g_auto(GStrv) lines = g_regex_split_simple("\n *", summary, 0, 0);
    g_autofree char *value = g_strjoinv(" | ", lines);
    g_autofree char *text = g_strdup_printf("summary = %s\n", value);
    if (path)
        outputs_add_text(outputs, path, text);
}

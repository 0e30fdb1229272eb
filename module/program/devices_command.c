#include "fill/filling.h"
#include "program/arguments.h"
#include "program/commands.h"
#include "support/text.h"

static const char help[] =
    "Lists what --device can name: what was found, or why it cannot be used. A GPU is started and "
    "checked, which can take a few seconds.";

bool devices_command(int argc, char **argv, GError **error) {
    options_parse(&(option_parser){.help = help}, argc, argv, NULL);
    g_autoptr(slicefill_context) context = open_context(&(processor_arguments){"auto", 0}, error);
    slicefill_device device;
    for (size_t n = 0; context && slicefill_device_at(context, n, &device); n++)
        print_line(stdout, "%-5s %-9s %s", device.name, device.usable ? "usable" : "unusable",
                   device.description);
    return context != NULL;
}

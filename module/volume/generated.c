#include "volume/generated.h"

#include <glib.h>

char *generated_to_text(generated_slices generated) {
    if (!generated.step)
        return NULL;
    return g_strdup_printf(
        "slicefill: along %c, slices 0, %d, %d... are real, the others generated",
        "xyz"[generated.axis], generated.step, 2 * generated.step);
}

generated_slices generated_from_text(const char *text) {
    g_auto(GStrv) parts = g_regex_split_simple("slicefill: along ([xyz]), slices 0, ([0-9]{1,5}),",
                                               text ? text : "", G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 3)
        return (generated_slices){0};
    return (generated_slices){*parts[1] - 'x', (int)g_ascii_strtoll(parts[2], NULL, 10)};
}

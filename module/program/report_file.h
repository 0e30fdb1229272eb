#ifndef REPORT_FILE_H
#define REPORT_FILE_H

#include "storage/outputs.h"

#include <jansson.h>

/* Does nothing if `path` is NULL. */
static inline void report_add(output_set *outputs, const char *path, const json_t *report) {
    if (!path)
        return;
    g_autofree char *json = json_dumps(report, JSON_INDENT(2));
    g_autofree char *text = g_strconcat(json, "\n", NULL);
    outputs_add_text(outputs, path, text);
}

#endif

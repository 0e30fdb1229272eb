#include "itk_snap/resubmission.h"

#define TICKET_TAG "slicefill-ticket-"

static xmlNode *layer_to_fill(workspace *project) {
    g_autoptr(GPtrArray) layers = workspace_role_files(project, "SegmentationRole");
    const int chosen = workspace_choose_layer(layers, NULL, NULL);
    return chosen < 0 ? NULL : layers->pdata[chosen];
}

bool resubmission_tag(ticket *job, workspace *project, const char *path, GError **error) {
    xmlNode *layer = layer_to_fill(project);
    g_autofree char *tag = g_strdup_printf(TICKET_TAG "%d", job->id);
    file_entry_replace_tag(layer, TICKET_TAG, tag);
    workspace_put_first(project, layer);
    workspace_name_layers(project);
    job->filled_path = file_entry_path(layer);
    g_autofree char *text = workspace_to_text(project, job->folder, error);
    return text && g_file_set_contents(path, text, -1, error);
}

const char *resubmission_find_earlier(ticket *job, const GPtrArray *tickets, const char *path) {
    g_autoptr(workspace) project = workspace_read(path, NULL);
    xmlNode *layer = project ? layer_to_fill(project) : NULL;
    g_autofree char *tag = layer ? file_entry_find_tag(layer, TICKET_TAG) : NULL;
    if (!tag)
        return NULL;
    const gint64 id = g_ascii_strtoll(tag + strlen(TICKET_TAG), NULL, 10);
    const ticket *earlier = ticket_find(tickets, (int)CLAMP(id, 0, G_MAXINT));
    const char *filled = earlier ? earlier->filled_path : NULL;
    g_autofree char *message = g_strdup_printf(
        filled ? "Refilling ticket %s: slices that you edited count as drawn"
               : "The service no longer has ticket %s, so every painted slice counts as drawn",
        tag + strlen(TICKET_TAG));
    ticket_log(job, filled ? "info" : "warning", message);
    return filled;
}

#include "itk_snap/download.h"

#include "itk_snap/workspace.h"

#include <string.h>

static char *name_in_download(const ticket *job, int download, const char *path) {
    g_autofree char *prefix = g_strdup_printf(TICKET_PREFIX, job->id);
    g_autofree char *name = g_path_get_basename(path);
    return g_strdup_printf("%s_%d%s", prefix, download + 1, name + strlen(prefix));
}

void download_start(exchange *call, ticket *job) {
    json_t *rows = json_array();
    const guint count = job->results->len;
    for (guint n = 0; n < count; n++) {
        g_autofree char *name = name_in_download(job, job->downloads, job->results->pdata[n]);
        const json_int_t index = (json_int_t)job->downloads * count + n;
        json_array_append_new(rows, json_pack("{s:I, s:s}", "index", index, "filename", name));
    }
    job->downloads += count > 0;
    reply_listing(call, rows);
}

static char *workspace_of_download(const ticket *job, int download, GError **error) {
    g_autoptr(workspace) project = workspace_read(job->results->pdata[0], error);
    if (!project)
        return NULL;
    g_autoptr(GPtrArray) entries = workspace_files(project);
    for (guint n = 0; n < entries->len; n++) {
        g_autofree char *path = file_entry_path(entries->pdata[n]);
        if (!g_ptr_array_find_with_equal_func(job->results, path, g_str_equal, NULL))
            continue;
        g_autofree char *name = name_in_download(job, download, path);
        g_autofree char *renamed = g_build_path("/", job->folder, name, NULL);
        file_entry_set_path(entries->pdata[n], renamed);
    }
    return workspace_to_text(project, job->folder, error);
}

static void send_workspace(exchange *call, const ticket *job, int download) {
    g_autoptr(GError) error = NULL;
    g_autofree char *text = workspace_of_download(job, download, &error);
    if (text)
        reply_text(call, MHD_HTTP_OK, "%s", text);
    else
        reply_text(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "the result %s", error->message);
}

void download_file(exchange *call, ticket *job) {
    const guint64 index = g_ascii_strtoull(call->item, NULL, 10), count = job->results->len;
    if (index >= count * (guint64)job->downloads)
        reply_text(call, MHD_HTTP_NOT_FOUND, "there is no such file");
    else if (index % count)
        reply_file(call, job->results->pdata[index % count]);
    else
        send_workspace(call, job, (int)(index / count));
}

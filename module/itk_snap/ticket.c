#include "itk_snap/ticket.h"

#include "storage/folders.h"
#include "support/system.h"
#include "support/text.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

enum { LOG_WIDTH = 64 }; /* characters; the dialog cuts off the rest of a line */

ticket *ticket_new(int id, const char *method, const char *parent, GError **error) {
    g_autofree char *folder = g_strdup_printf("%s/%d", parent, id);
    if (g_mkdir(folder, S_IRWXU)) {
        (void)FAIL(error, "the ticket's folder cannot be made: %s", strerror(errno));
        return NULL;
    }
    ticket *job = g_new(ticket, 1);
    *job = (ticket){.id = id,
                    .method = method,
                    .folder = g_steal_pointer(&folder),
                    .uploads = g_ptr_array_new_with_free_func(g_free),
                    .results = g_ptr_array_new_with_free_func(g_free),
                    .log = json_array()};
    return job;
}

void ticket_end_process(ticket *job) {
    if (job->process)
        system_kill_child(job->process);
    job->process = 0;
}

void ticket_delete(ticket *job) {
    ticket_end_process(job);
    remove_tree(job->folder);
    g_free(job->folder);
    g_free(job->filled_path);
    g_ptr_array_unref(job->uploads);
    g_ptr_array_unref(job->results);
    json_decref(job->log);
    g_free(job);
}

const char *ticket_status_name(const ticket *job) {
    static const char *const names[] = {"init", "ready", "claimed", "success", "failed", "timeout"};
    return names[job->status];
}

char *ticket_upload_path(const ticket *job, const char *name) {
    if (!g_regex_match_simple("\\A[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}\\z", name, G_REGEX_RAW, 0))
        return NULL;
    return g_strdup_printf("%s/" TICKET_PREFIX "_%s", job->folder, job->id, name);
}

static void add_log_entry(ticket *job, const char *category, const char *line) {
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%F %T");
    json_array_append_new(
        job->log, json_pack("{s:i, s:s, s:s, s:[], s:s}", "id", (int)json_array_size(job->log) + 1,
                            "atime", time, "category", category, "attachments", "message", line));
}

/* After the last word that fits, or else within the first. */
static const char *end_of_line(const char *text, int width) {
    if (g_utf8_strlen(text, -1) <= width)
        return text + strlen(text);
    const char *limit = g_utf8_offset_to_pointer(text, width);
    const char *space = g_strrstr_len(text, limit - text + 1, " ");
    return space ? space : limit;
}

void ticket_log(ticket *job, const char *category, const char *message) {
    /* Where the ticket is kept means nothing to the client. */
    g_autofree char *folder = g_strconcat(job->folder, "/", NULL);
    g_autoptr(GString) text = g_string_new(message);
    g_string_replace(text, folder, "", 0);
    g_autofree char *printable = text_printable(text->str);
    const char *indent = "";
    for (const char *rest = g_strchug(printable); *rest; rest += strspn(rest, " ")) {
        const char *end = end_of_line(rest, LOG_WIDTH - (int)strlen(indent));
        g_autofree char *line = g_strdup_printf("%s%.*s", indent, (int)(end - rest), rest);
        add_log_entry(job, category, line);
        indent = "  ";
        rest = end;
    }
}

ticket *ticket_find(const GPtrArray *tickets, int id) {
    for (guint n = 0; n < tickets->len; n++)
        if (((ticket *)tickets->pdata[n])->id == id)
            return tickets->pdata[n];
    return NULL;
}

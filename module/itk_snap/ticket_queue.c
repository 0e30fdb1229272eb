#include "itk_snap/ticket_queue.h"

#include "itk_snap/confinement.h"
#include "itk_snap/resubmission.h"
#include "program/itk_snap_plugin.h"
#include "record/record.h"
#include "support/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* No upload can take these names, or that of the result. */
#define INPUT "input" WORKSPACE_ENDING
#define REPORT "report.json"
#define OUTPUT_STREAM "stdout"
#define ERROR_STREAM "stderr"

static char *path_in(const ticket *job, const char *name) {
    return g_build_path("/", job->folder, name, NULL);
}

static char *result_path(const ticket *job) {
    return g_strdup_printf("%s/" TICKET_PREFIX "-filled" WORKSPACE_ENDING, job->folder, job->id);
}

static int create_stream(const ticket *job, const char *name) {
    g_autofree char *path = path_in(job, name);
    return open(path, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
}

static char *read_stream(const ticket *job, const char *name) {
    g_autofree char *path = path_in(job, name);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static bool start(ticket *job, const GPtrArray *tickets, const queue_settings *settings,
                  GError **error) {
    g_autofree char *input = path_in(job, INPUT), *output = result_path(job);
    g_autofree char *report = path_in(job, REPORT);
    if (!confine_workspace(job, input, error))
        return false;
    const char *earlier = resubmission_find_earlier(job, tickets, input);
    g_autofree char *threads = g_strdup_printf("%d", settings->processor.threads);
    const char *argv[] = {system_program_path(),
                          "fill",
                          input,
                          "--output",
                          output,
                          "--report",
                          report,
                          "--method",
                          job->method,
                          "--device",
                          settings->processor.device,
                          "--threads",
                          threads,
                          "--progress-tags",
                          earlier ? "--refill-from" : NULL,
                          earlier,
                          NULL};
    const int out = create_stream(job, OUTPUT_STREAM), err = create_stream(job, ERROR_STREAM);
    const bool started =
        out < 0 || err < 0
            ? FAIL(error, "the ticket's folder cannot be written: %s", strerror(errno))
            : system_start_child(argv, out, err, &job->process, error);
    close(out);
    close(err);
    job->deadline = g_get_monotonic_time() + (int64_t)settings->seconds_allowed * G_USEC_PER_SEC;
    return started;
}

static bool check_drawn(const ticket *job, GError **error) {
    g_autofree char *path = path_in(job, REPORT);
    g_autoptr(json_t) report = json_load_file(path, 0, NULL);
    const size_t frames = MAX(json_array_size(json_object_get(report, "frames")), 1);
    for (size_t frame = 0; frame < frames; frame++)
        if (json_array_size(json_object_get(report_of_frame(report, frame), "labels")))
            return true;
    return FAIL(error, "Nothing is drawn. Save the segmentation, then submit again");
}

/* The workspace, each file of the ticket that it names, and the record for other hosts to refill.
 */
static bool list_results(ticket *job, GError **error) {
    g_ptr_array_add(job->results, result_path(job));
    g_autoptr(workspace) project = workspace_read(job->results->pdata[0], error);
    if (!project)
        return BLAME(error, "the result");
    g_autoptr(GPtrArray) entries = workspace_files(project),
                         layers = workspace_layer_files(project);
    for (guint n = 0; n < entries->len; n++) {
        g_autofree char *path = file_entry_path(entries->pdata[n]);
        const bool is_own = g_ptr_array_find(layers, entries->pdata[n], NULL) ||
                            g_ptr_array_find_with_equal_func(job->uploads, path, g_str_equal, NULL);
        if (is_own && !g_ptr_array_find_with_equal_func(job->results, path, g_str_equal, NULL))
            g_ptr_array_add(job->results, g_steal_pointer(&path));
    }
    if (!resubmission_tag(job, project, job->results->pdata[0], error))
        return false;
    g_ptr_array_add(job->results, g_strconcat(job->filled_path, RECORD_ENDING, NULL));
    return true;
}

static void log_stream(ticket *job, const char *name, const char *category) {
    g_autofree char *text = read_stream(job, name);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line && !g_str_has_prefix(*line, PROGRESS_TAG))
            ticket_log(job, category, *line);
}

static void settle(ticket *job, ticket_status status, const GError *cause) {
    if (cause)
        ticket_log(job, "error", cause->message);
    if (status != TICKET_SUCCESS)
        g_ptr_array_set_size(job->results, 0);
    job->status = status;
    printf("Ticket %d: %s\n", job->id, ticket_status_name(job));
    fflush(stdout);
}

static void collect(ticket *job, const queue_settings *settings) {
    g_autoptr(GError) error = NULL;
    int ending;
    if (system_reap_child(job->process, &ending)) {
        job->process = 0;
        log_stream(job, OUTPUT_STREAM, "info");
        log_stream(job, ERROR_STREAM, ending ? "error" : "warning");
        g_autoptr(GError) cause = NULL;
        if (!g_spawn_check_wait_status(ending, &cause) && cause->domain != G_SPAWN_EXIT_ERROR)
            (void)FAIL(&error, "the fill was ended: %s", cause->message);
        const bool done = !ending && check_drawn(job, &error) && list_results(job, &error);
        settle(job, done ? TICKET_SUCCESS : TICKET_FAILED, error);
    } else if (g_get_monotonic_time() > job->deadline) {
        ticket_end_process(job);
        (void)FAIL(&error, "the fill took more than %d s; slicefill serve --time-limit allows more",
                   settings->seconds_allowed);
        settle(job, TICKET_TIMEOUT, error);
    }
}

static ticket *first_with(const GPtrArray *tickets, ticket_status status) {
    for (guint n = 0; n < tickets->len; n++)
        if (((ticket *)tickets->pdata[n])->status == status)
            return tickets->pdata[n];
    return NULL;
}

bool queue_advance(const GPtrArray *tickets, const queue_settings *settings) {
    ticket *job = first_with(tickets, TICKET_CLAIMED);
    if (job)
        collect(job, settings);
    while (!first_with(tickets, TICKET_CLAIMED)) {
        if (!(job = first_with(tickets, TICKET_READY)))
            return false;
        g_autoptr(GError) error = NULL;
        if (start(job, tickets, settings, &error))
            job->status = TICKET_CLAIMED;
        else
            settle(job, TICKET_FAILED, error);
    }
    return true;
}

int queue_position(const GPtrArray *tickets, const ticket *job) {
    int position = 0;
    for (guint n = 0; n < tickets->len && job->status == TICKET_READY; n++) {
        const ticket *other = tickets->pdata[n];
        position += other->status == TICKET_READY && other->id <= job->id;
    }
    return position;
}

double queue_progress(const ticket *job) {
    if (job->status != TICKET_CLAIMED)
        return job->status == TICKET_SUCCESS;
    g_autofree char *text = read_stream(job, OUTPUT_STREAM);
    const char *last = g_strrstr(text, "\n" PROGRESS_TAG);
    return last ? g_ascii_strtod(last + strlen("\n" PROGRESS_TAG), NULL) : 0;
}

#include "program/task.h"

#include "program/report_file.h"
#include "support/text.h"

enum { REPORT = 3000, PROGRESS_TAGS, XML, RETURN_PARAMETER_FILE };

static const struct argp_option options[] = {
    {"output", 'o', "OUT", 0, "The result; the name's ending picks the format", 0},
    {"report", REPORT, "FILE.json", 0, "Write what was done, for another program", 0},
    {"quiet", 'q', NULL, 0, "Print nothing but errors", 0},
    {"progress-tags", PROGRESS_TAGS, NULL, 0,
     "Print progress for another program, in 3D Slicer's tags", 0},
    {"xml", XML, NULL, 0, "Describe the command as a CLI module of 3D Slicer", 0},
    {"returnparameterfile", RETURN_PARAMETER_FILE, "FILE", OPTION_HIDDEN, NULL, 0},
    {0}};

static error_t parse(int key, char *text, struct argp_state *state) {
    task *job = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        job->started = g_get_monotonic_time();
        job->outputs = outputs_new();
        job->report = json_pack("{s:i}", "version", 1);
        job->details = g_string_new("");
        break;
    case ARGP_KEY_ARG:
        if (job->input_path)
            argp_error(state, "'%s' is one argument too many", text);
        job->input_path = text;
        break;
    case ARGP_KEY_END:
        if (!job->input_path || !job->output_path)
            argp_error(state, "%s is missing", job->input_path ? "--output" : "the input");
        break;
    case 'o':
        job->output_path = text;
        break;
    case 'q':
        job->is_quiet = true;
        break;
    case REPORT:
        job->report_path = text;
        break;
    case PROGRESS_TAGS:
        job->wants_progress_tags = true;
        break;
    case RETURN_PARAMETER_FILE:
        job->return_path = text;
        break;
    case XML:
        slicer_describe(job->module);
        exit(0);
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp task_parser = {.options = options, .parser = parse};

bool task_start(task *job, const char *const *paths, size_t count, GError **error) {
    for (size_t n = 0; n < count; n++)
        if (!outputs_check(job->outputs, paths[n], error))
            return false;
    if (!outputs_check(job->outputs, job->report_path, error) ||
        !outputs_check(job->outputs, job->return_path, error))
        return false;
    job->bar = progress_bar_start(job->activity, job->is_quiet);
    job->bar.is_tagged = job->wants_progress_tags || job->return_path;
    if (job->return_path)
        slicer_print_start(job->activity);
    return true;
}

void task_say(task *job, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(line);
    g_string_append_printf(job->details, "\n%s", printable);
}

bool task_finish(task *job, const char *done, GError **error) {
    g_autofree char *output = text_printable(job->output_path);
    g_autofree char *summary = g_strdup_printf(
        "%s, and wrote %s (%.2f s)%s", done, output,
        (double)(g_get_monotonic_time() - job->started) / G_USEC_PER_SEC, job->details->str);
    report_add(job->outputs, job->report_path, job->report);
    slicer_add_return_file(job->outputs, job->return_path, summary);
    if (!outputs_commit(job->outputs, error))
        return false;
    progress_bar_erase(&job->bar);
    if (job->return_path)
        slicer_print_end(summary);
    else if (!job->is_quiet)
        puts(summary);
    return true;
}

json_t *report_text(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

void task_clear(task *job) {
    progress_bar_erase(&job->bar);
    outputs_free(job->outputs);
    json_decref(job->report);
    g_string_free(job->details, TRUE);
}

#include "program/task.h"

#include "program/report_file.h"
#include "support/text.h"

enum { REPORT = 3000, PROGRESS_TAGS, XML, RETURN_PARAMETER_FILE };

static const command_option options[] = {
    {"output", 'o', "OUT", "The result; the name's ending picks the format"},
    {"report", REPORT, "FILE.json", "Write what was done, for another program"},
    {"quiet", 'q', NULL, "Print nothing but errors"},
    {"progress-tags", PROGRESS_TAGS, NULL,
     "Print progress for another program, in 3D Slicer's tags"},
    {"xml", XML, NULL, "Describe the command as a CLI module of 3D Slicer"},
    {"returnparameterfile", RETURN_PARAMETER_FILE, "FILE", NULL},
    {0}};

static void parse(void *target, int key, char *text) {
    task *job = target;
    switch (key) {
    case OPTIONS_START:
        job->started = g_get_monotonic_time();
        job->outputs = outputs_new();
        job->report = json_pack("{s:i}", "version", 1);
        job->details = g_string_new("");
        break;
    case OPERAND:
        take_only_operand(&job->input_path, text);
        break;
    case OPTIONS_END:
        if (!job->input_path || !job->output_path)
            wrong_usage("%s is missing", job->input_path ? "--output" : "the input");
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
    }
}

const option_parser task_parser = {.options = options, .take = parse};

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

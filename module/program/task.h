/* What upsample, ducts and surface share: one input, a report, a summary, and serving 3D Slicer. */
#ifndef TASK_H
#define TASK_H

#include "program/arguments.h"
#include "program/slicer_module.h"
#include "record/record.h"
#include "support/progress_bar.h"

typedef struct {
    /* Set by the command. */
    const slicer_module *module;
    const char *activity; /* such as "Upsampling" */

    const char *input_path, *output_path, *report_path;
    const char *return_path; /* Slicer's, if it is the caller */
    bool is_quiet, wants_progress_tags;

    int64_t started; /* monotonic microseconds */
    progress_bar bar;
    output_set *outputs;
    json_t *report;
    GString *details; /* the summary's lines after its first */
} task;

/* A part of a command's parser, for the task. */
extern const option_parser task_parser;

/* Once the inputs are protected: fails now if the report or one of `paths` is bound to. NULL is
 * ignored among them. */
bool task_start(task *job, const char *const *paths, size_t count, GError **error);

/* Adds a line to the summary. */
void task_say(task *job, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Writes the outputs, and prints the summary under "`done`, and wrote OUT". */
bool task_finish(task *job, const char *done, GError **error);

/* Text for a report, from a name that need not be UTF-8. */
json_t *report_text(const char *text);

void task_clear(task *job);

#endif

/* What upsample and ducts share. */
#ifndef DENSER_TASK_H
#define DENSER_TASK_H

#include "fill/filling.h"
#include "program/task.h"

typedef struct {
    task job;
    const char *factors; /* set by the command: those that it takes, as "2|4" */
    processor_arguments processor;
    slicefill_denser_options options;

    slicefill_context *context;
    slicefill_grid grid;
    GBytes *thick_voxels;
} denser_task;

#define SLICER_FACTOR                                                                              \
    {                                                                                              \
        "integer-enumeration", "factor", "factor", "Factor",                                       \
            "How many times closer the slices become", .choices = "2|4"                            \
    }

#define SLICER_TRAINED_MODEL                                                                       \
    {                                                                                              \
        "file", "model", "model", "Trained model", "To use in place of the shipped one; optional", \
            .attributes = " fileExtensions=\".safetensors\""                                       \
    }

/* A part of a command's parser, for the denser_task. */
extern const option_parser denser_parser;

/* Opens the context, and finds the denser grid. */
bool denser_plan(denser_task *denser, volume_file *scan, GError **error);

/* Fails now unless the scan, or labels on it, can be written to `path`, which may be NULL. */
bool denser_check_writable(const volume_file *volume, const char *path, GError **error);

/* Gives the scan its generated slices. Its earlier voxels become `thick_voxels`. */
bool denser_upsample(denser_task *denser, volume_file *scan, slicefill_summary *summary,
                     GError **error);

/* Puts the result's grid and the library's notes into the report and the summary, which
 * passes over the first `notes_said`. */
void denser_report(denser_task *denser, const volume_file *result, const slicefill_summary *summary,
                   int notes_said);

void denser_task_clear(denser_task *denser);

#endif

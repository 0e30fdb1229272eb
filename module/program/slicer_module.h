/* What 3D Slicer expects of a CLI module. */
#ifndef SLICER_MODULE_H
#define SLICER_MODULE_H

#include "storage/outputs.h"

/* The texts go into XML as they are. Slicer leaves out an option whose value is empty. */
typedef struct {
    const char *tag, *name;
    const char *option; /* of the command, without its dashes; NULL for its one argument */
    const char *label, *description;
    const char *attributes; /* of an image, a geometry or a file */
    const char *choices;    /* of an enumeration, as "default|other"; or a boolean's default */
    bool is_output;
} slicer_parameter;

typedef struct {
    const char *category, *title, *description;
    const slicer_parameter *usual, *advanced; /* each ends in {0}; a summary is added */
} slicer_module;

#define SLICER_SCAN " type=\"scalar\""
#define SLICER_LABELS " type=\"label\""
#define SLICER_SURFACE " type=\"model\" fileExtensions=\".vtp\" coordinateSystem=\"lps\""

#define SLICER_ONLY_LABELS                                                                         \
    {                                                                                              \
        "string", "labels", "label", "Only these labels",                                          \
            .description = "Numbers such as 1,3,5-8, or a segment's name"                          \
    }
#define SLICER_AXIS                                                                                \
    {                                                                                              \
        "string-enumeration", "axis", "axis", "Axis",                                              \
            "The voxel axis (I, J or K) that the slices lie across", .choices = "auto|x|y|z"       \
    }
#define SLICER_DEVICE                                                                              \
    {                                                                                              \
        "string-enumeration", "device", "device", "Device", "Where the network runs",              \
            .choices = "auto|cpu|cuda"                                                             \
    }

void slicer_describe(const slicer_module *module);

void slicer_print_start(const char *activity);
void slicer_print_end(const char *summary);

/* Does nothing if `path` is NULL. */
void slicer_add_return_file(output_set *outputs, const char *path, const char *summary);

#endif

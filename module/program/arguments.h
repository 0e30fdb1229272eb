/* The arguments that the commands share. */
#ifndef ARGUMENTS_H
#define ARGUMENTS_H

#include "storage/outputs.h"
#include "support/options.h"

#include <slicefill.h>

typedef struct {
    const char *device;
    int threads;
} processor_arguments;

typedef struct {
    processor_arguments processor;
    const char *labels_path, *image_path, *model, *preview_path;
    GPtrArray *labels; /* each --label */
    int axis;
    bool is_quiet;
} shared_arguments;

/* Keys of a command's own long options start here. */
enum { FIRST_COMMAND_KEY = 2000 };

/* A part of a command's parser, for shared_arguments. */
extern const option_parser shared_parser;
/* Likewise, without --preview, which shows one case. */
extern const option_parser cohort_parser;
#define PREVIEW_OPTION(key)                                                                        \
    { "preview", key, "FILE.png", "Draw the contours over the scan" }
/* Likewise, for processor_arguments. */
extern const option_parser processor_parser;

void shared_arguments_clear(shared_arguments *arguments);

/* These end the program as wrongly used unless the text is what they want. */
int argument_as_count(const char *option, const char *text, int least);
int argument_as_threads(const char *text);
int argument_as_axis(const char *text);
/* The index of the text among choices such as "auto|cpu|cuda". */
int argument_as_choice(const char *option, const char *text, const char *choices);
const char *argument_as_method(const char *text);
const char *argument_as_mesh_path(const char *option, const char *text);
const char *argument_with_ending(const char *option, const char *text, const char *ending);

bool parse_finite(const char *text, double *number);

/* The library's methods, for the help of the option with the key 'm'. */
char *list_methods_in_help(int key);

/* NULL if the device is not there. */
slicefill_context *open_context(const processor_arguments *processor, GError **error);

#endif

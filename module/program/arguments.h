/* The arguments that the commands share. */
#ifndef ARGUMENTS_H
#define ARGUMENTS_H

#include "storage/outputs.h"

#include <argp.h>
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

/* The children of a command's parser, which hands them its shared_arguments on ARGP_KEY_INIT. */
extern const struct argp_child shared_parsers[];
/* Likewise, without --preview, which shows one case. */
extern const struct argp_child cohort_parsers[];
#define PREVIEW_OPTION(key)                                                                        \
    { "preview", key, "FILE.png", 0, "Draw the contours over the scan", 0 }
/* Likewise, for a command that takes only processor_arguments. */
extern const struct argp processor_parser;
extern const struct argp_child processor_parsers[];

void shared_arguments_clear(shared_arguments *arguments);

/* These end the program as wrongly used unless the text is what they want. */
int argument_as_count(struct argp_state *state, const char *option, const char *text, int least);
int argument_as_threads(struct argp_state *state, const char *text);
int argument_as_axis(struct argp_state *state, const char *text);
/* The index of the text among choices such as "auto|cpu|cuda". */
int argument_as_choice(struct argp_state *state, const char *option, const char *text,
                       const char *choices);
const char *argument_as_method(struct argp_state *state, const char *text);
const char *argument_as_mesh_path(struct argp_state *state, const char *option, const char *text);
const char *argument_with_ending(struct argp_state *state, const char *option, const char *text,
                                 const char *ending);

bool parse_finite(const char *text, double *number);

/* An argp help filter that adds the library's methods to the option with the key 'm'. */
char *list_methods_in_help(int key, const char *text, void *input);

/* NULL if the device is not there. */
slicefill_context *open_context(const processor_arguments *processor, GError **error);

#endif

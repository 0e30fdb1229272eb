/* From the arguments of a fill to its written files. */
#ifndef FILL_FILES_H
#define FILL_FILES_H

#include "fill/filling.h"
#include "fill/findings.h"
#include "program/arguments.h"

typedef struct {
    shared_arguments shared;
    const char *output_path, *report_path, *refill_path, *uncertainty_path, *method;
    const char *html_path;
    const char *layer; /* of a workspace */
    GArray *slices;
    GPtrArray *join, *exclude, *over;
    double intensity_range[2];
    bool is_refill, is_forced, has_intensity_range, wants_progress_tags;
    bool extends, redoes_erased, has_new_options;
    FILE *summary;
    const wording *words; /* of the summary; NULL for the command line's */
    int64_t started;      /* monotonic microseconds */
} fill_arguments;

/* The children of a parser that takes the arguments of `slicefill fill`. */
extern const option_parser fill_parser;
/* Likewise, without those that name its outputs. */
extern const option_parser fill_setting_parser;

void fill_arguments_clear(fill_arguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(fill_arguments, fill_arguments_clear)

/* Points into the arguments. */
fill_settings fill_settings_of(const fill_arguments *arguments);

/* Protects the inputs, and fails now if an output is bound to. */
bool fill_check_outputs(const fill_arguments *arguments, const study *pair, output_set *outputs,
                        GError **error);

bool fill_files(const fill_arguments *arguments, GError **error);

/* The same for a study that has been read. What `outputs` holds already is written with the rest.
 */
bool fill_and_write(const fill_arguments *arguments, const study *pair, output_set *outputs,
                    GError **error);

/* Matches labels with their scan, on a grid that the output can hold. */
bool fill_match(const fill_arguments *arguments, study *pair, int threads, GError **error);

#endif

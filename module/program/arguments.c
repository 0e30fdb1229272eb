#include "program/arguments.h"

#include "support/text.h"
#include "surface/surface_files.h"

enum { AXIS = 1000, DEVICE, MODEL, PREVIEW, THREADS, MOST_THREADS = 1024 };
enum { CUDA_INDEX = 1 }; /* among the library's devices */

static const command_option options[] = {
    {"image", 'i', "SCAN", "The scan that the contours were drawn on"},
    {"label", 'l', "LABELS",
     "Only these labels: numbers such as 1,3,5-8, or a segment's name. May be repeated"},
    {"axis", AXIS, "x|y|z", "The file's voxel axis that the slices lie across"},
    {"model", MODEL, "FILE", "A trained model to use in place of the method's own"},
    {"quiet", 'q', NULL, "Print nothing but errors"},
    {0}};

static const command_option processor_options[] = {
    {"device", DEVICE, "auto|cpu|cuda",
     "Where the network runs. The default, auto, takes a working GPU for a large job"},
    {"threads", THREADS, "N", "Use this many cores (default: all)"},
    {0}};

int argument_as_count(const char *option, const char *text, int least) {
    gint64 count = 0;
    if (!g_ascii_string_to_signed(text, 10, least, SLICEFILL_MAX_SIZE, &count, NULL))
        wrong_usage("%s takes a whole number from %d to %d, not '%s'", option, least,
                    SLICEFILL_MAX_SIZE, text);
    return (int)count;
}

int argument_as_threads(const char *text) {
    const int count = argument_as_count("--threads", text, 0);
    return MIN(count, MOST_THREADS);
}

int argument_as_axis(const char *text) {
    return argument_as_choice("--axis", text, "auto|x|y|z") + SLICEFILL_FIND_AXIS;
}

static char *method_names(void) {
    GString *names = g_string_new(slicefill_method_name(0));
    for (size_t n = 1; slicefill_method_name(n); n++)
        g_string_append_printf(names, ", %s", slicefill_method_name(n));
    return g_string_free(names, FALSE);
}

const char *argument_as_method(const char *text) {
    for (size_t n = 0; slicefill_method_name(n); n++)
        if (g_str_equal(text, slicefill_method_name(n)))
            return slicefill_method_name(n);
    g_autofree char *names = method_names();
    wrong_usage("unknown method '%s'; the methods are %s", text, names);
}

char *list_methods_in_help(int key) {
    return key == 'm' ? method_names() : NULL;
}

const char *argument_with_ending(const char *option, const char *text, const char *ending) {
    if (!has_ending(text, ending))
        wrong_usage("%s takes a name that ends in %s, not '%s'", option, ending, text);
    return text;
}

const char *argument_as_mesh_path(const char *option, const char *text) {
    if (!is_named_as_mesh(text))
        wrong_usage("%s takes a name that ends in " MESH_ENDINGS ", not '%s'", option, text);
    return text;
}

bool parse_finite(const char *text, double *number) {
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end != text && !*end && isfinite(*number);
}

int argument_as_choice(const char *option, const char *text, const char *choices) {
    g_auto(GStrv) words = g_strsplit(choices, "|", -1);
    for (int n = 0; words[n]; n++)
        if (!g_ascii_strcasecmp(text, words[n]))
            return n;
    wrong_usage("%s takes %s, not '%s'", option, choices, text);
}

static void parse_processor(void *target, int key, char *text) {
    static const char *const devices[] = {"auto", "cpu", "cuda"};
    processor_arguments *processor = target;
    switch (key) {
    case OPTIONS_START:
        *processor = (processor_arguments){.device = devices[0]};
        break;
    case DEVICE:
        processor->device = devices[argument_as_choice("--device", text, "auto|cpu|cuda")];
        break;
    case THREADS:
        processor->threads = argument_as_threads(text);
        break;
    }
}

const option_parser processor_parser = {.options = processor_options, .take = parse_processor};

static void parse(void *target, int key, char *text) {
    shared_arguments *arguments = target;
    switch (key) {
    case OPTIONS_START:
        *arguments = (shared_arguments){.labels = g_ptr_array_new(), .axis = SLICEFILL_FIND_AXIS};
        break;
    case OPERAND:
        take_only_operand(&arguments->labels_path, text);
        break;
    case OPTIONS_END:
        if (!arguments->labels_path)
            wrong_usage("the labels are missing");
        break;
    case 'i':
        arguments->image_path = text;
        break;
    case 'l':
        g_ptr_array_add(arguments->labels, text);
        break;
    case 'q':
        arguments->is_quiet = true;
        break;
    case AXIS:
        arguments->axis = argument_as_axis(text);
        break;
    case MODEL:
        arguments->model = text;
        break;
    }
}

const option_parser cohort_parser = {
    options, parse, .parts = {{&processor_parser, offsetof(shared_arguments, processor)}}};

static void parse_preview(void *target, int key, char *text) {
    shared_arguments *arguments = target;
    if (key == PREVIEW)
        arguments->preview_path = argument_with_ending("--preview", text, ".png");
}

static const command_option preview_options[] = {PREVIEW_OPTION(PREVIEW), {0}};
const option_parser shared_parser = {preview_options, parse_preview,
                                     .parts = {{&cohort_parser, 0}}};

void shared_arguments_clear(shared_arguments *arguments) {
    g_ptr_array_unref(arguments->labels);
}

slicefill_context *open_context(const processor_arguments *processor, GError **error) {
    slicefill_context *context = slicefill_context_create(processor->threads);
    if (!context)
        g_error("out of memory");
    /* Describing a GPU starts it, so only one that was asked for is described. */
    slicefill_device gpu = {.usable = true};
    if (g_str_equal(processor->device, "cuda"))
        slicefill_device_at(context, CUDA_INDEX, &gpu);
    if (gpu.usable)
        return context;
    slicefill_context_free(context);
    (void)FAIL(error, "no usable GPU: %s", gpu.description);
    return NULL;
}

#include "program/arguments.h"

#include "support/text.h"
#include "surface/surface_files.h"

enum { AXIS = 1000, DEVICE, MODEL, PREVIEW, THREADS, MOST_THREADS = 1024 };
enum { CUDA_INDEX = 1 }; /* among the library's devices */

static const struct argp_option options[] = {
    {"image", 'i', "SCAN", 0, "The scan that the contours were drawn on", 0},
    {"label", 'l', "LABELS", 0,
     "Only these labels: numbers such as 1,3,5-8, or a segment's name. May be repeated", 0},
    {"axis", AXIS, "x|y|z", 0, "The file's voxel axis that the slices lie across", 0},
    {"model", MODEL, "FILE", 0, "A trained model to use in place of the method's own", 0},
    {"quiet", 'q', NULL, 0, "Print nothing but errors", 0},
    {0}};

static const struct argp_option processor_options[] = {
    {"device", DEVICE, "auto|cpu|cuda", 0,
     "Where the network runs. The default, auto, takes a working GPU for a large job", 0},
    {"threads", THREADS, "N", 0, "Use this many cores (default: all)", 0},
    {0}};

int argument_as_count(struct argp_state *state, const char *option, const char *text, int least) {
    gint64 count = 0;
    if (!g_ascii_string_to_signed(text, 10, least, SLICEFILL_MAX_SIZE, &count, NULL))
        argp_error(state, "%s takes a whole number from %d to %d, not '%s'", option, least,
                   SLICEFILL_MAX_SIZE, text);
    return (int)count;
}

int argument_as_threads(struct argp_state *state, const char *text) {
    const int count = argument_as_count(state, "--threads", text, 0);
    return MIN(count, MOST_THREADS);
}

int argument_as_axis(struct argp_state *state, const char *text) {
    return argument_as_choice(state, "--axis", text, "auto|x|y|z") + SLICEFILL_FIND_AXIS;
}

static char *method_names(void) {
    GString *names = g_string_new(slicefill_method_name(0));
    for (size_t n = 1; slicefill_method_name(n); n++)
        g_string_append_printf(names, ", %s", slicefill_method_name(n));
    return g_string_free(names, FALSE);
}

const char *argument_as_method(struct argp_state *state, const char *text) {
    for (size_t n = 0; slicefill_method_name(n); n++)
        if (g_str_equal(text, slicefill_method_name(n)))
            return slicefill_method_name(n);
    g_autofree char *names = method_names();
    argp_error(state, "unknown method '%s'; the methods are %s", text, names);
    return NULL;
}

char *list_methods_in_help(int key, const char *text, G_GNUC_UNUSED void *input) {
    if (key != 'm')
        return (char *)text;
    g_autofree char *names = method_names();
    return g_strconcat(text, names, NULL);
}

const char *argument_with_ending(struct argp_state *state, const char *option, const char *text,
                                 const char *ending) {
    if (!has_ending(text, ending))
        argp_error(state, "%s takes a name that ends in %s, not '%s'", option, ending, text);
    return text;
}

const char *argument_as_mesh_path(struct argp_state *state, const char *option, const char *text) {
    if (!is_named_as_mesh(text))
        argp_error(state, "%s takes a name that ends in " MESH_ENDINGS ", not '%s'", option, text);
    return text;
}

bool parse_finite(const char *text, double *number) {
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end != text && !*end && isfinite(*number);
}

int argument_as_choice(struct argp_state *state, const char *option, const char *text,
                       const char *choices) {
    g_auto(GStrv) words = g_strsplit(choices, "|", -1);
    for (int n = 0; words[n]; n++)
        if (!g_ascii_strcasecmp(text, words[n]))
            return n;
    argp_error(state, "%s takes %s, not '%s'", option, choices, text);
    return 0;
}

static error_t parse_processor(int key, char *text, struct argp_state *state) {
    static const char *const devices[] = {"auto", "cpu", "cuda"};
    processor_arguments *processor = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        *processor = (processor_arguments){.device = devices[0]};
        break;
    case DEVICE:
        processor->device = devices[argument_as_choice(state, "--device", text, "auto|cpu|cuda")];
        break;
    case THREADS:
        processor->threads = argument_as_threads(state, text);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp processor_parser = {.options = processor_options, .parser = parse_processor};
const struct argp_child processor_parsers[] = {{.argp = &processor_parser}, {0}};

static error_t parse(int key, char *text, struct argp_state *state) {
    shared_arguments *arguments = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        *arguments = (shared_arguments){.labels = g_ptr_array_new(), .axis = SLICEFILL_FIND_AXIS};
        state->child_inputs[0] = &arguments->processor;
        break;
    case ARGP_KEY_ARG:
        if (arguments->labels_path)
            argp_error(state, "'%s' is one argument too many", text);
        arguments->labels_path = text;
        break;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "the labels are missing");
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
        arguments->axis = argument_as_axis(state, text);
        break;
    case MODEL:
        arguments->model = text;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp parser = {
    .options = options, .parser = parse, .children = processor_parsers};
const struct argp_child cohort_parsers[] = {{.argp = &parser}, {0}};

static error_t parse_preview(int key, char *text, struct argp_state *state) {
    shared_arguments *arguments = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = arguments;
    else if (key == PREVIEW)
        arguments->preview_path = argument_with_ending(state, "--preview", text, ".png");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp_option preview_options[] = {PREVIEW_OPTION(PREVIEW), {0}};
static const struct argp preview_parser = {
    .options = preview_options, .parser = parse_preview, .children = cohort_parsers};
const struct argp_child shared_parsers[] = {{.argp = &preview_parser}, {0}};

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

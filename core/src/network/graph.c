#include "network/graph.h"

#include "base/status.h"
#include "network/json_numbers.h"
#include "network/safetensors.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1, MAX_LAYERS = 1024, MAX_CHANNELS = 1 << 16, MAX_WINDOW = 16 };

#define BAD(...) SF_FAIL(error, SLICEFILL_BAD_MODEL, __VA_ARGS__)

static const char *const op_names[SF_OP_COUNT] = {
    [SF_OP_COPY] = "copy",         [SF_OP_CONCAT] = "concat",
    [SF_OP_CONV] = "conv",         [SF_OP_MAX_POOL] = "max_pool",
    [SF_OP_UPSAMPLE] = "upsample", [SF_OP_DEPTH_TO_SPACE] = "depth_to_space",
};

/* 0 if the text is absent or is no version. */
static long version(const sf_safetensors *file, const char *key) {
    const char *text = sf_safetensors_metadata(file, key);
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : 0;
    return number > 0 && *end == '\0' ? number : 0;
}

static slicefill_status check_purpose(const sf_safetensors *file, const char *method, int features,
                                      slicefill_error *error) {
    const long format = version(file, "slicefill_format");
    const char *made_for = sf_safetensors_metadata(file, "method");
    if (format > FORMAT_VERSION)
        return BAD("format version %ld needs a newer slicefill; this one reads version %d", format,
                   FORMAT_VERSION);
    if (!format || !made_for)
        return BAD("not a slicefill model: its metadata lacks a format version or a method");
    if (strcmp(made_for, method) != 0)
        return BAD("made for the method '%s', not '%s'", made_for, method);
    if (version(file, "features") != features)
        return BAD("trained on version %ld of the features, but '%s' now makes version %d",
                   version(file, "features"), method, features);
    return SLICEFILL_OK;
}

static slicefill_status read_triple(const json_t *entry, const char *key, int lowest, int triple[3],
                                    slicefill_error *error) {
    if (sf_json_ints(json_object_get(entry, key), 3, lowest, MAX_WINDOW, triple))
        return SLICEFILL_OK;
    return BAD("'%s' must be three whole numbers from %d to %d", key, lowest, MAX_WINDOW);
}

static slicefill_status read_conv(const sf_safetensors *file, const json_t *entry, sf_layer *layer,
                                  slicefill_error *error) {
    const char *weights = json_string_value(json_object_get(entry, "weights"));
    const char *bias = json_string_value(json_object_get(entry, "bias"));
    if (!weights || !bias)
        return BAD("'weights' and 'bias' must name tensors");
    int shape[5], bias_count;
    SF_TRY(sf_safetensors_read(file, weights, 5, shape, &layer->weights, error));
    SF_TRY(sf_safetensors_read(file, bias, 1, &bias_count, &layer->bias, error));
    if (shape[3] != layer->channels)
        return BAD("its weights take %d channels, but its input has %d", shape[3], layer->channels);
    if (shape[4] != bias_count)
        return BAD("its weights give %d channels, but its bias has %d", shape[4], bias_count);
    layer->channels = shape[4];
    memcpy(layer->kernel, shape, sizeof layer->kernel);
    SF_TRY(read_triple(entry, "stride", 1, layer->stride, error));
    return read_triple(entry, "padding", 0, layer->padding, error);
}

/* Reads what is particular to the operation. `layer->channels` starts as that of its inputs. */
static slicefill_status read_operation(const sf_safetensors *file, const json_t *entry,
                                       sf_layer *layer, slicefill_error *error) {
    switch (layer->op) {
    case SF_OP_CONV:
        return read_conv(file, entry, layer, error);
    case SF_OP_MAX_POOL:
        SF_TRY(read_triple(entry, "kernel", 1, layer->kernel, error));
        return read_triple(entry, "stride", 1, layer->stride, error);
    case SF_OP_UPSAMPLE:
        return read_triple(entry, "scale", 1, layer->scale, error);
    case SF_OP_DEPTH_TO_SPACE:
        SF_TRY(read_triple(entry, "scale", 1, layer->scale, error));
        if (layer->channels % sf_volume_of(layer->scale))
            return BAD("its scale does not divide its %d channels", layer->channels);
        layer->channels /= sf_volume_of(layer->scale);
        return SLICEFILL_OK;
    default:
        return SLICEFILL_OK;
    }
}

static slicefill_status read_layer(const sf_safetensors *file, const json_t *entry,
                                   sf_layer *layers, int index, slicefill_error *error) {
    sf_layer *layer = &layers[index];
    *layer = (sf_layer){
        .addend = SF_NO_LAYER, .kernel = {1, 1, 1}, .stride = {1, 1, 1}, .scale = {1, 1, 1}};
    const char *name = json_string_value(json_object_get(entry, "op"));
    while (layer->op < SF_OP_COUNT && !(name && strcmp(name, op_names[layer->op]) == 0))
        layer->op++;
    if (layer->op == SF_OP_COUNT)
        return BAD("unknown operation '%s'", name ? name : "");

    const json_t *inputs = json_object_get(entry, "inputs");
    const size_t count = json_array_size(inputs),
                 most = layer->op == SF_OP_CONCAT ? SF_MAX_INPUTS : 1;
    if (count < 1 || count > most || !sf_json_ints(inputs, count, 0, index - 1, layer->inputs))
        return BAD("'inputs' must list earlier layers, at most %d", (int)most);
    layer->input_count = (int)count;
    for (size_t i = 0; i < count; i++)
        layer->channels += layers[layer->inputs[i]].channels;
    SF_TRY(read_operation(file, entry, layer, error));
    if (layer->channels > MAX_CHANNELS)
        return BAD("it has more than %d channels", MAX_CHANNELS);

    const json_t *addend = json_object_get(entry, "add"), *relu = json_object_get(entry, "relu");
    if (addend && !(sf_json_int(addend, 0, index - 1, &layer->addend) &&
                    layers[layer->addend].channels == layer->channels))
        return BAD("'add' must be an earlier layer of %d channels", layer->channels);
    layer->relu = json_is_true(relu);
    return !relu || json_is_boolean(relu) ? SLICEFILL_OK : BAD("'relu' must be true or false");
}

static slicefill_status read_layers(const sf_safetensors *file, const json_t *description,
                                    sf_graph *graph, slicefill_error *error) {
    const json_t *entries = json_object_get(description, "layers");
    const size_t count = json_array_size(entries);
    int channels;
    if (count < 1 || count > MAX_LAYERS ||
        !sf_json_int(json_object_get(description, "channels"), 1, MAX_CHANNELS, &channels))
        return BAD("its graph must be JSON that gives 'channels' and 1 to %d 'layers'", MAX_LAYERS);
    graph->layers = calloc(count + 1, sizeof *graph->layers);
    if (!graph->layers)
        return SF_NO_MEMORY(error);
    graph->count = (int)count + 1;
    graph->layers[0].channels = channels;
    for (int i = 1; i < graph->count; i++) {
        slicefill_error cause;
        const json_t *entry = json_array_get(entries, (size_t)i - 1);
        const slicefill_status status = read_layer(file, entry, graph->layers, i, &cause);
        if (status != SLICEFILL_OK)
            return SF_FAIL(error, status, "layer %d: %s", i, cause.message);
    }
    return SLICEFILL_OK;
}

slicefill_status sf_graph_read(const char *path, const char *method, int features, sf_graph *graph,
                               slicefill_error *error) {
    *graph = (sf_graph){0};
    sf_safetensors file;
    slicefill_status status = sf_safetensors_open(path, &file, error);
    if (status == SLICEFILL_OK)
        status = check_purpose(&file, method, features, error);
    if (status == SLICEFILL_OK) {
        json_t *description = json_loads(sf_safetensors_metadata(&file, "graph"), 0, NULL);
        status = read_layers(&file, description, graph, error);
        json_decref(description);
    }
    sf_safetensors_close(&file);
    return status;
}

void sf_graph_free(sf_graph *graph) {
    for (int i = 0; i < graph->count; i++) {
        free(graph->layers[i].weights);
        free(graph->layers[i].bias);
    }
    free(graph->layers);
}

/* 0 if the input is shorter than the kernel, or the result unreasonably long. */
static int result_length(const sf_layer *layer, int axis, int input_length) {
    const int64_t room = (int64_t)input_length + 2 * layer->padding[axis] - layer->kernel[axis];
    const int64_t length = (room / layer->stride[axis] + 1) * layer->scale[axis];
    return room < 0 || length > SLICEFILL_MAX_SIZE ? 0 : (int)length;
}

static bool same_extent(const sf_tensor *a, const sf_tensor *b) {
    return a->depth == b->depth && a->height == b->height && a->width == b->width;
}

slicefill_status sf_graph_sizes(const sf_graph *graph, sf_tensor *results, slicefill_error *error) {
    const sf_tensor *input = &results[0];
    if (input->channels != graph->layers[0].channels)
        return BAD("it takes %d channels, not %d", graph->layers[0].channels, input->channels);
    for (int i = 1; i < graph->count; i++) {
        const sf_layer *layer = &graph->layers[i];
        const sf_tensor *first = &results[layer->inputs[0]];
        sf_tensor *result = &results[i];
        *result = (sf_tensor){result_length(layer, 0, first->depth),
                              result_length(layer, 1, first->height),
                              result_length(layer, 2, first->width), layer->channels, NULL};
        const double count =
            (double)result->depth * result->height * result->width * result->channels;
        bool fits = count > 0 && count <= INT_MAX / 4.0;
        for (int j = 1; j < layer->input_count; j++)
            fits = fits && same_extent(first, &results[layer->inputs[j]]);
        if (!fits ||
            (layer->addend != SF_NO_LAYER && !same_extent(result, &results[layer->addend])))
            return BAD("the sizes at layer %d do not work out for an input of %d x %d x %d", i,
                       input->depth, input->height, input->width);
    }
    return SLICEFILL_OK;
}

static bool is_input_of(const sf_layer *layer, int index) {
    for (int i = 0; i < layer->input_count; i++)
        if (layer->inputs[i] == index)
            return true;
    return false;
}

static int last_reader(const sf_graph *graph, int index) {
    int reader = graph->count - 1;
    while (reader > index && graph->layers[reader].addend != index &&
           !is_input_of(&graph->layers[reader], index))
        reader--;
    return reader;
}

slicefill_status sf_graph_homes(const sf_graph *graph, sf_adding adding, int *homes,
                                slicefill_error *error) {
    int *busy_until = calloc((size_t)graph->count, sizeof *busy_until);
    if (!busy_until)
        return SF_NO_MEMORY(error);
    for (int i = 1; i < graph->count; i++) {
        const sf_layer *layer = &graph->layers[i];
        int home = 0;
        if (adding == SF_ADD_IN_PLACE && layer->addend > 0 &&
            last_reader(graph, layer->addend) == i && !is_input_of(layer, layer->addend))
            home = homes[layer->addend];
        else
            while (busy_until[home] >= i)
                home++;
        homes[i] = home;
        busy_until[home] = last_reader(graph, i);
    }
    free(busy_until);
    return SLICEFILL_OK;
}

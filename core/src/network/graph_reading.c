/* From a model file to a graph, with every number checked. */
#include "network/graph.h"

#include "base/status.h"
#include "network/json_numbers.h"
#include "network/safetensors.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 2, MAX_LAYERS = 1024, MAX_CHANNELS = 1 << 16, MAX_WINDOW = 16 };

#define BAD(...) SF_FAIL(error, SLICEFILL_BAD_MODEL, __VA_ARGS__)

static const char *const op_names[SF_OP_COUNT + 1] = {
    [SF_OP_COPY] = "copy",
    [SF_OP_CONCAT] = "concat",
    [SF_OP_CONV] = "conv",
    [SF_OP_MAX_POOL] = "max_pool",
    [SF_OP_UPSAMPLE] = "upsample",
    [SF_OP_DEPTH_TO_SPACE] = "depth_to_space",
    [SF_OP_MEAN_POOL] = "mean_pool",
    [SF_OP_BILINEAR] = "bilinear",
    [SF_OP_SLICE] = "slice",
    [SF_OP_PRODUCT] = "product",
    [SF_OP_FUNCTION] = "function",
    [SF_OP_NORM] = "norm",
    [SF_OP_ATTENTION] = "attention",
    [SF_OP_PREVIOUS] = "previous",
    [SF_OP_LOCAL_SEPARABLE] = "local_separable",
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

static slicefill_status read_whole(const json_t *entry, const char *key, int lowest, int highest,
                                   int *number, slicefill_error *error) {
    if (sf_json_int(json_object_get(entry, key), lowest, highest, number))
        return SLICEFILL_OK;
    return BAD("'%s' must be a whole number from %d to %d", key, lowest, highest);
}

static slicefill_status read_real(const json_t *entry, const char *key, float lowest, float *number,
                                  slicefill_error *error) {
    const json_t *value = json_object_get(entry, key);
    const double found = json_number_value(value);
    if (!json_is_number(value) || found < lowest || found > FLT_MAX)
        return BAD("'%s' must be a number from %g to %g", key, lowest, FLT_MAX);
    *number = (float)found;
    return SLICEFILL_OK;
}

/* `names` ends with NULL. `kind` says in a message what they are. */
static slicefill_status read_choice(const json_t *entry, const char *key, const char *kind,
                                    const char *const *names, int *choice, slicefill_error *error) {
    const char *name = json_string_value(json_object_get(entry, key));
    for (*choice = 0; name && names[*choice]; ++*choice)
        if (strcmp(name, names[*choice]) == 0)
            return SLICEFILL_OK;
    return BAD("unknown %s '%s'", kind, name ? name : "");
}

static slicefill_status read_groups(const json_t *entry, const char *key, sf_layer *layer,
                                    slicefill_error *error) {
    SF_TRY(read_whole(entry, key, 1, MAX_CHANNELS, &layer->groups, error));
    if (layer->channels % layer->groups)
        return BAD("its %s do not divide its %d channels", key, layer->channels);
    return SLICEFILL_OK;
}

/* The weights have `rank` axes, of which the last is the result's channels. */
static slicefill_status read_tensors(sf_safetensors *file, const json_t *entry, int rank,
                                     int *shape, sf_layer *layer, slicefill_error *error) {
    const char *weights = json_string_value(json_object_get(entry, "weights"));
    const char *bias = json_string_value(json_object_get(entry, "bias"));
    if (!weights || !bias)
        return BAD("'weights' and 'bias' must name tensors");
    int bias_count;
    SF_TRY(sf_safetensors_read(file, weights, (size_t)rank, shape, &layer->weights, error));
    SF_TRY(sf_safetensors_read(file, bias, 1, &bias_count, &layer->bias, error));
    const int taken = shape[rank > 1 ? rank - 2 : 0], given = shape[rank - 1];
    if (taken != layer->channels)
        return BAD("its weights take %d channels, but its input has %d", taken, layer->channels);
    if (given != bias_count)
        return BAD("its weights give %d channels, but its bias has %d", given, bias_count);
    layer->channels = given;
    return SLICEFILL_OK;
}

static slicefill_status read_conv(sf_safetensors *file, const json_t *entry, sf_layer *layer,
                                  slicefill_error *error) {
    int shape[5];
    SF_TRY(read_tensors(file, entry, 5, shape, layer, error));
    memcpy(layer->kernel, shape, sizeof layer->kernel);
    SF_TRY(read_triple(entry, "stride", 1, layer->stride, error));
    return read_triple(entry, "padding", 0, layer->padding, error);
}

static slicefill_status read_norm(sf_safetensors *file, const json_t *entry, sf_layer *layer,
                                  slicefill_error *error) {
    static const char *const names[SF_OVER_COUNT + 1] = {
        [SF_OVER_NOTHING] = "nothing", [SF_OVER_PIXEL] = "pixel", [SF_OVER_GROUP] = "group"};
    int over, shape[1];
    SF_TRY(read_choice(entry, "over", "extent", names, &over, error));
    layer->over = (sf_norm_extent)over;
    if (over != SF_OVER_NOTHING)
        SF_TRY(read_real(entry, "epsilon", FLT_MIN, &layer->epsilon, error));
    if (over == SF_OVER_GROUP)
        SF_TRY(read_groups(entry, "groups", layer, error));
    return read_tensors(file, entry, 1, shape, layer, error);
}

static slicefill_status read_function(const json_t *entry, sf_layer *layer,
                                      slicefill_error *error) {
    static const char *const names[SF_FUNCTION_COUNT + 1] = {[SF_SIGMOID] = "sigmoid",
                                                             [SF_TANH] = "tanh",
                                                             [SF_GELU] = "gelu",
                                                             [SF_SOFTSIGN] = "softsign",
                                                             [SF_CLAMP] = "clamp"};
    int function;
    SF_TRY(read_choice(entry, "function", "function", names, &function, error));
    layer->function = (sf_function)function;
    if (function != SF_CLAMP)
        return SLICEFILL_OK;
    SF_TRY(read_real(entry, "low", -FLT_MAX, &layer->low, error));
    return read_real(entry, "high", layer->low, &layer->high, error);
}

static slicefill_status read_attention(const json_t *entry, sf_layer *layer,
                                       slicefill_error *error) {
    if (layer->channels % 3)
        return BAD("%d channels are not queries, keys and values", layer->channels);
    layer->channels /= 3;
    SF_TRY(read_groups(entry, "heads", layer, error));
    if (layer->channels / layer->groups > SF_MAX_HEAD_CHANNELS)
        return BAD("a head has more than %d channels", SF_MAX_HEAD_CHANNELS);
    return SLICEFILL_OK;
}

static slicefill_status read_local_separable(const json_t *entry, const sf_layer *layers,
                                             sf_layer *layer, slicefill_error *error) {
    SF_TRY(read_whole(entry, "taps", 1, SF_MAX_TAPS, &layer->taps, error));
    if (layer->taps % 2 == 0)
        return BAD("'taps' must be odd");
    const int wanted = 2 * layer->taps * layer->channels;
    if (layers[layer->inputs[1]].channels != wanted || layers[layer->inputs[2]].channels != 1)
        return BAD("its kernels must have %d channels, and its level 1", wanted);
    layer->channels = 1;
    return SLICEFILL_OK;
}

/* Reads what is particular to the operation. `layer->channels` starts as that of its first input.
 */
static slicefill_status read_operation(sf_safetensors *file, const json_t *entry,
                                       const sf_layer *layers, sf_layer *layer,
                                       slicefill_error *error) {
    switch (layer->op) {
    case SF_OP_CONCAT:
        for (int i = 1; i < layer->input_count; i++)
            layer->channels += layers[layer->inputs[i]].channels;
        return SLICEFILL_OK;
    case SF_OP_CONV:
        return read_conv(file, entry, layer, error);
    case SF_OP_MAX_POOL:
    case SF_OP_MEAN_POOL:
        SF_TRY(read_triple(entry, "kernel", 1, layer->kernel, error));
        return read_triple(entry, "stride", 1, layer->stride, error);
    case SF_OP_UPSAMPLE:
        return read_triple(entry, "scale", 1, layer->scale, error);
    case SF_OP_BILINEAR:
        SF_TRY(read_triple(entry, "scale", 1, layer->scale, error));
        return layer->scale[0] == 1 ? SLICEFILL_OK : BAD("its scale along z must be 1");
    case SF_OP_DEPTH_TO_SPACE:
        SF_TRY(read_triple(entry, "scale", 1, layer->scale, error));
        if (layer->channels % sf_volume_of(layer->scale))
            return BAD("its scale does not divide its %d channels", layer->channels);
        layer->channels /= sf_volume_of(layer->scale);
        return SLICEFILL_OK;
    case SF_OP_SLICE:
        SF_TRY(read_whole(entry, "first", 0, layer->channels - 1, &layer->first, error));
        return read_whole(entry, "count", 1, layer->channels - layer->first, &layer->channels,
                          error);
    case SF_OP_PRODUCT:
        if (layers[layer->inputs[1]].channels != layer->channels)
            return BAD("both its inputs must have %d channels", layer->channels);
        return SLICEFILL_OK;
    case SF_OP_FUNCTION:
        return read_function(entry, layer, error);
    case SF_OP_NORM:
        return read_norm(file, entry, layer, error);
    case SF_OP_ATTENTION:
        return read_attention(entry, layer, error);
    case SF_OP_LOCAL_SEPARABLE:
        return read_local_separable(entry, layers, layer, error);
    default:
        return SLICEFILL_OK;
    }
}

static slicefill_status read_inputs(const json_t *entry, int index, sf_layer *layer,
                                    slicefill_error *error) {
    const json_t *inputs = json_object_get(entry, "inputs");
    const size_t count = json_array_size(inputs);
    const size_t least = layer->op == SF_OP_LOCAL_SEPARABLE ? 3
                         : layer->op == SF_OP_PRODUCT       ? 2
                                                            : 1;
    const size_t most = layer->op == SF_OP_CONCAT ? SF_MAX_INPUTS : least;
    if (count < least || count > most || !sf_json_ints(inputs, count, 0, index - 1, layer->inputs))
        return BAD("'inputs' must list earlier layers, %s %d", most > least ? "at most" : "exactly",
                   (int)most);
    layer->input_count = (int)count;
    return SLICEFILL_OK;
}

static slicefill_status read_layer(sf_safetensors *file, const json_t *entry, sf_layer *layers,
                                   int index, slicefill_error *error) {
    sf_layer *layer = &layers[index];
    *layer = (sf_layer){
        .addend = SF_NO_LAYER, .kernel = {1, 1, 1}, .stride = {1, 1, 1}, .scale = {1, 1, 1}};
    int op;
    SF_TRY(read_choice(entry, "op", "operation", op_names, &op, error));
    layer->op = (sf_op)op;
    SF_TRY(read_inputs(entry, index, layer, error));
    layer->channels = layers[layer->inputs[0]].channels;
    SF_TRY(read_operation(file, entry, layers, layer, error));
    if (layer->channels > MAX_CHANNELS)
        return BAD("it has more than %d channels", MAX_CHANNELS);

    const json_t *addend = json_object_get(entry, "add"), *relu = json_object_get(entry, "relu");
    if (addend && !(sf_json_int(addend, 0, index - 1, &layer->addend) &&
                    layers[layer->addend].channels == layer->channels))
        return BAD("'add' must be an earlier layer of %d channels", layer->channels);
    layer->relu = json_is_true(relu);
    return !relu || json_is_boolean(relu) ? SLICEFILL_OK : BAD("'relu' must be true or false");
}

static slicefill_status read_layers(sf_safetensors *file, const json_t *description,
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

/* Each graph's description under its name, or NULL. Version 1 has one graph, without a name. */
static json_t *parse_graphs(const sf_safetensors *file) {
    if (version(file, "slicefill_format") == 1)
        return json_pack("{so}", SF_MAIN_GRAPH,
                         json_loads(sf_safetensors_metadata(file, "graph"), 0, NULL));
    return json_loads(sf_safetensors_metadata(file, "graphs"), JSON_REJECT_DUPLICATES, NULL);
}

slicefill_status sf_model_lacks_graph(const char *path, const char *graph, bool *is_lacking,
                                      slicefill_error *error) {
    sf_safetensors file;
    const slicefill_status status = sf_safetensors_open(path, &file, error);
    json_t *graphs = status == SLICEFILL_OK ? parse_graphs(&file) : NULL;
    *is_lacking = json_is_object(graphs) && !json_object_get(graphs, graph);
    json_decref(graphs);
    sf_safetensors_close(&file);
    return status;
}

slicefill_status sf_graph_read(const char *path, const char *method, int features, const char *name,
                               sf_graph *graph, slicefill_error *error) {
    *graph = (sf_graph){0};
    sf_safetensors file;
    slicefill_status status = sf_safetensors_open(path, &file, error);
    if (status == SLICEFILL_OK)
        status = check_purpose(&file, method, features, error);
    if (status == SLICEFILL_OK) {
        json_t *graphs = parse_graphs(&file);
        const json_t *description = json_object_get(graphs, name);
        status = json_is_object(graphs) && !description
                     ? BAD("it has no graph named '%s'", name)
                     : read_layers(&file, description, graph, error);
        json_decref(graphs);
    }
    sf_safetensors_close(&file);
    return status;
}

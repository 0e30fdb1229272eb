/* Walks a graph through a back end, in as few buffers as the results' lifetimes allow. */
#include "network/network.h"

#include "base/status.h"
#include "network/buffer.h"
#include "network/onednn.h"
#include "network/plain.h"

#include <string.h>

struct sf_network {
    char *path;
    sf_graph graph;
    const sf_backend *backend;
    void *state;
    int workers;
    int *homes;            /* for each layer, the buffer that takes its result */
    sf_tensor *results;    /* [worker][layer] */
    sf_buffer *buffers;    /* [worker][layer], of which only the first few are used */
    sf_buffer *remembered; /* [worker][layer], for `previous` layers */
    sf_tensor *sequences; /* for each worker, the sizes of the input that it can follow, or zeros */
};

const sf_backend *sf_backend_at(size_t index) {
    const sf_backend *present[3];
    size_t count = 0;
#ifdef SF_WITH_ONEDNN
    if (sf_onednn_has_bfloat16())
        present[count++] = &sf_onednn_bfloat16_backend;
    present[count++] = &sf_onednn_backend;
#endif
    present[count++] = &sf_plain_backend;
    return index < count ? present[index] : NULL;
}

/* Names the file. Text from inside it may hold control characters, which would break the line. */
static slicefill_status blame(const char *path, slicefill_status status, slicefill_error *cause,
                              slicefill_error *error) {
    for (char *c = cause->message; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    return SF_FAIL(error, status, "model %s: %s", path, cause->message);
}

static slicefill_status prepare(sf_network *network, const char *path, slicefill_error *error) {
    const size_t layers = (size_t)network->graph.count, workers = (size_t)network->workers;
    network->path = strdup(path);
    network->homes = calloc(layers, sizeof *network->homes);
    network->results = calloc(workers * layers, sizeof *network->results);
    network->buffers = calloc(workers * layers, sizeof *network->buffers);
    network->remembered = calloc(workers * layers, sizeof *network->remembered);
    network->sequences = calloc(workers, sizeof *network->sequences);
    if (!network->path || !network->homes || !network->results || !network->buffers ||
        !network->remembered || !network->sequences)
        return SF_NO_MEMORY(error);
    SF_TRY(sf_graph_homes(&network->graph, SF_ADD_IN_PLACE, network->homes, error));
    if (!network->backend->open)
        return SLICEFILL_OK;
    return network->backend->open(&network->graph, network->workers, &network->state, error);
}

slicefill_status sf_network_adopt(const sf_backend *backend, sf_graph graph, const char *path,
                                  int workers, sf_network **network, slicefill_error *error) {
    *network = malloc(sizeof **network);
    if (!*network) {
        sf_graph_free(&graph);
        return SF_NO_MEMORY(error);
    }
    **network = (sf_network){.graph = graph, .backend = backend, .workers = workers};
    slicefill_error cause;
    const slicefill_status status = prepare(*network, path, &cause);
    if (status == SLICEFILL_OK)
        return status;
    sf_network_close(*network);
    *network = NULL;
    return blame(path, status, &cause, error);
}

slicefill_status sf_network_open_graph_on(const sf_backend *backend, const char *path,
                                          const char *method, int features, const char *graph,
                                          int workers, sf_network **network,
                                          slicefill_error *error) {
    sf_graph found;
    slicefill_error cause;
    const slicefill_status status = sf_graph_read(path, method, features, graph, &found, &cause);
    if (status == SLICEFILL_OK)
        return sf_network_adopt(backend, found, path, workers, network, error);
    sf_graph_free(&found);
    *network = NULL;
    return blame(path, status, &cause, error);
}

slicefill_status sf_network_open_graph(const char *path, const char *method, int features,
                                       const char *graph, int workers, sf_network **network,
                                       slicefill_error *error) {
    return sf_network_open_graph_on(sf_backend_at(0), path, method, features, graph, workers,
                                    network, error);
}

slicefill_status sf_network_open_on(const sf_backend *backend, const char *path, const char *method,
                                    int features, int workers, sf_network **network,
                                    slicefill_error *error) {
    return sf_network_open_graph_on(backend, path, method, features, SF_MAIN_GRAPH, workers,
                                    network, error);
}

slicefill_status sf_network_open(const char *path, const char *method, int features, int workers,
                                 sf_network **network, slicefill_error *error) {
    return sf_network_open_on(sf_backend_at(0), path, method, features, workers, network, error);
}

static void empty(sf_buffer *buffers, int count) {
    for (int i = 0; buffers && i < count; i++) {
        free(buffers[i].allocation);
        buffers[i] = (sf_buffer){0};
    }
}

void sf_network_trim(sf_network *network) {
    empty(network->buffers, network->workers * network->graph.count);
    empty(network->remembered, network->workers * network->graph.count);
    for (int i = 0; network->sequences && i < network->workers; i++)
        network->sequences[i] = (sf_tensor){0};
}

void sf_network_close(sf_network *network) {
    if (!network)
        return;
    if (network->state)
        network->backend->close(network->state);
    sf_network_trim(network);
    free(network->sequences);
    free(network->remembered);
    free(network->buffers);
    free(network->results);
    free(network->homes);
    sf_graph_free(&network->graph);
    free(network->path);
    free(network);
}

const char *sf_network_backend(const sf_network *network) {
    return network->backend->name;
}

const sf_graph *sf_network_graph(const sf_network *network) {
    return &network->graph;
}

slicefill_status sf_network_output_size(sf_network *network, int worker, const sf_tensor *input,
                                        sf_tensor *output, slicefill_error *error) {
    sf_tensor *results = &network->results[worker * network->graph.count];
    results[0] = *input;
    slicefill_error cause;
    const slicefill_status status = sf_graph_sizes(&network->graph, results, &cause);
    if (status != SLICEFILL_OK)
        return blame(network->path, status, &cause, error);
    *output = results[network->graph.count - 1];
    return SLICEFILL_OK;
}

static slicefill_status run_layers(sf_network *network, int worker, int last, bool follows,
                                   slicefill_error *error) {
    const sf_graph *graph = &network->graph;
    sf_tensor *results = &network->results[worker * graph->count];
    sf_buffer *buffers = &network->buffers[worker * graph->count];
    for (int i = 1; i <= last; i++) {
        const sf_layer *layer = &graph->layers[i];
        sf_tensor *result = &results[i];
        const size_t bytes = sf_tensor_pixels(result) * (size_t)result->channels * sizeof(float);
        result->values = sf_buffer_reserve(&buffers[network->homes[i]], bytes);
        if (!result->values)
            return SF_NO_MEMORY(error);
        if (layer->addend != SF_NO_LAYER && results[layer->addend].values != result->values)
            memcpy(result->values, results[layer->addend].values, bytes);
        sf_step step = {layer, i, {NULL}, result, network->state, worker, error, NULL};
        for (int j = 0; j < layer->input_count; j++)
            step.inputs[j] = &results[layer->inputs[j]];
        if (layer->op == SF_OP_PREVIOUS) {
            const size_t plane = bytes / (size_t)result->depth;
            step.remembered =
                sf_buffer_reserve(&network->remembered[worker * graph->count + i], plane);
            if (!step.remembered)
                return SF_NO_MEMORY(error);
            if (!follows)
                memset(step.remembered, 0, plane);
        }
        SF_TRY(network->backend->operations[layer->op](&step));
    }
    return SLICEFILL_OK;
}

/* Runs the layers up to `last`, whose result is the output. */
static slicefill_status run(sf_network *network, int worker, const sf_tensor *input, int last,
                            bool follows, sf_tensor *output, slicefill_error *error) {
    sf_tensor *sequence = &network->sequences[worker];
    if (follows && (input->height != sequence->height || input->width != sequence->width))
        return SF_FAIL(error, SLICEFILL_FAILED, "a slice must follow one of its own size");
    *sequence = (sf_tensor){0};
    SF_TRY(sf_network_output_size(network, worker, input, output, error));
    slicefill_error cause;
    const slicefill_status status = run_layers(network, worker, last, follows, &cause);
    if (status != SLICEFILL_OK)
        return blame(network->path, status, &cause, error);
    *sequence = *input;
    *output = network->results[worker * network->graph.count + last];
    return SLICEFILL_OK;
}

slicefill_status sf_network_run(sf_network *network, int worker, const sf_tensor *input,
                                sf_tensor *output, slicefill_error *error) {
    return run(network, worker, input, network->graph.count - 1, false, output, error);
}

slicefill_status sf_network_run_next(sf_network *network, int worker, const sf_tensor *input,
                                     sf_tensor *output, slicefill_error *error) {
    return run(network, worker, input, network->graph.count - 1, true, output, error);
}

slicefill_status sf_network_remember(sf_network *network, int worker, const sf_tensor *input,
                                     slicefill_error *error) {
    int last = network->graph.count - 1;
    while (last > 0 && network->graph.layers[last].op != SF_OP_PREVIOUS)
        last--;
    sf_tensor unwanted;
    return run(network, worker, input, last, false, &unwanted, error);
}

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
    int *homes;         /* for each layer, the buffer that takes its result */
    sf_tensor *results; /* [worker][layer] */
    sf_buffer *buffers; /* [worker][layer], of which only the first few are used */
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

/* A layer adds in place to an addend that nothing else needs, or else takes the first idle buffer.
 * The network's input, layer 0, is the caller's and is never written to. */
static slicefill_status assign_homes(const sf_graph *graph, int *homes, slicefill_error *error) {
    int *busy_until = calloc((size_t)graph->count, sizeof *busy_until);
    if (!busy_until)
        return SF_NO_MEMORY(error);
    for (int i = 1; i < graph->count; i++) {
        const sf_layer *layer = &graph->layers[i];
        int home = 0;
        if (layer->addend > 0 && last_reader(graph, layer->addend) == i &&
            !is_input_of(layer, layer->addend))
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

/* Names the file. Text from inside it may hold control characters, which would break the line. */
static slicefill_status blame(const char *path, slicefill_status status, slicefill_error *cause,
                              slicefill_error *error) {
    for (char *c = cause->message; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    return SF_FAIL(error, status, "model %s: %s", path, cause->message);
}

static slicefill_status load(sf_network *network, const char *path, const char *method,
                             int features, slicefill_error *error) {
    SF_TRY(sf_graph_read(path, method, features, &network->graph, error));
    const size_t layers = (size_t)network->graph.count, workers = (size_t)network->workers;
    network->path = strdup(path);
    network->homes = calloc(layers, sizeof *network->homes);
    network->results = calloc(workers * layers, sizeof *network->results);
    network->buffers = calloc(workers * layers, sizeof *network->buffers);
    if (!network->path || !network->homes || !network->results || !network->buffers)
        return SF_NO_MEMORY(error);
    SF_TRY(assign_homes(&network->graph, network->homes, error));
    if (!network->backend->open)
        return SLICEFILL_OK;
    return network->backend->open(&network->graph, network->workers, &network->state, error);
}

slicefill_status sf_network_open_on(const sf_backend *backend, const char *path, const char *method,
                                    int features, int workers, sf_network **network,
                                    slicefill_error *error) {
    *network = malloc(sizeof **network);
    if (!*network)
        return SF_NO_MEMORY(error);
    **network = (sf_network){.backend = backend, .workers = workers};
    slicefill_error cause;
    const slicefill_status status = load(*network, path, method, features, &cause);
    if (status == SLICEFILL_OK)
        return status;
    sf_network_close(*network);
    *network = NULL;
    return blame(path, status, &cause, error);
}

slicefill_status sf_network_open(const char *path, const char *method, int features, int workers,
                                 sf_network **network, slicefill_error *error) {
    return sf_network_open_on(sf_backend_at(0), path, method, features, workers, network, error);
}

void sf_network_close(sf_network *network) {
    if (!network)
        return;
    if (network->state)
        network->backend->close(network->state);
    for (int i = 0; network->buffers && i < network->workers * network->graph.count; i++)
        free(network->buffers[i].allocation);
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

static slicefill_status run_layers(sf_network *network, int worker, sf_tensor *results,
                                   slicefill_error *error) {
    const sf_graph *graph = &network->graph;
    sf_buffer *buffers = &network->buffers[worker * graph->count];
    SF_TRY(sf_graph_sizes(graph, results, error));
    for (int i = 1; i < graph->count; i++) {
        const sf_layer *layer = &graph->layers[i];
        sf_tensor *result = &results[i];
        const size_t bytes = sf_tensor_pixels(result) * (size_t)result->channels * sizeof(float);
        result->values = sf_buffer_reserve(&buffers[network->homes[i]], bytes);
        if (!result->values)
            return SF_NO_MEMORY(error);
        if (layer->addend != SF_NO_LAYER && results[layer->addend].values != result->values)
            memcpy(result->values, results[layer->addend].values, bytes);
        sf_step step = {layer, i, {NULL}, result, network->state, worker, error};
        for (int j = 0; j < layer->input_count; j++)
            step.inputs[j] = &results[layer->inputs[j]];
        SF_TRY(network->backend->operations[layer->op](&step));
    }
    return SLICEFILL_OK;
}

slicefill_status sf_network_run(sf_network *network, int worker, const sf_tensor *input,
                                sf_tensor *output, slicefill_error *error) {
    sf_tensor *results = &network->results[worker * network->graph.count];
    results[0] = *input;
    slicefill_error cause;
    const slicefill_status status = run_layers(network, worker, results, &cause);
    if (status != SLICEFILL_OK)
        return blame(network->path, status, &cause, error);
    *output = results[network->graph.count - 1];
    return SLICEFILL_OK;
}

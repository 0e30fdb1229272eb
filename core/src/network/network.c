#include "network/network.h"

#include "base/status.h"
#include "network/matrix.h"
#include "network/plain.h"
#include "network/products.h"
#include "network/quantised.h"
#include "network/walk.h"

#include <stdlib.h>
#include <string.h>

struct sf_network {
    char *path;
    sf_graph graph;
    const sf_backend *backend;
    void *state;
    int workers;
    sf_walk **walks; /* one for each worker */
};

const sf_backend *sf_backend_at(size_t index) {
    const sf_backend *present[4];
    size_t count = 0;
#ifdef SF_QUANTISED
    if (sf_matrix_byte_instructions() != SF_BYTES_NONE)
        present[count++] = &sf_quantised_backend;
#endif
#ifdef SF_MATRIX_LIBRARY
    if (sf_matrix_has_bfloat16())
        present[count++] = &sf_bfloat16_product_backend;
    present[count++] = &sf_product_backend;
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
    const sf_backend *backend = network->backend;
    network->path = strdup(path);
    network->walks = calloc((size_t)network->workers, sizeof(sf_walk *));
    if (!network->path || !network->walks)
        return SF_NO_MEMORY(error);
    if (backend->open)
        SF_TRY(backend->open(&network->graph, network->workers, &network->state, error));
    for (int i = 0; i < network->workers; i++)
        if (!(network->walks[i] = sf_walk_create(&network->graph, backend, network->state, i)))
            return SF_NO_MEMORY(error);
    return SLICEFILL_OK;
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
                                       const char *graph, sf_precision precision, int workers,
                                       sf_network **network, slicefill_error *error) {
    size_t index = 0;
    while (sf_backend_at(index)->precision > precision)
        index++;
    return sf_network_open_graph_on(sf_backend_at(index), path, method, features, graph, workers,
                                    network, error);
}

void sf_network_trim(sf_network *network) {
    for (int i = 0; i < network->workers; i++)
        sf_walk_trim(network->walks[i]);
}

void sf_network_close(sf_network *network) {
    if (!network)
        return;
    if (network->state)
        network->backend->close(network->state);
    for (int i = 0; network->walks && i < network->workers; i++)
        sf_walk_free(network->walks[i]);
    free(network->walks);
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
    slicefill_error cause;
    const slicefill_status status = sf_walk_measure(network->walks[worker], input, output, &cause);
    return status == SLICEFILL_OK ? status : blame(network->path, status, &cause, error);
}

static slicefill_status run(sf_network *network, int worker, const sf_tensor *input, int last,
                            bool follows, sf_tensor *output, slicefill_error *error) {
    slicefill_error cause;
    const slicefill_status status =
        sf_walk_run(network->walks[worker], input, last, follows, output, &cause);
    return status == SLICEFILL_OK ? status : blame(network->path, status, &cause, error);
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

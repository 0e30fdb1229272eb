/* Lets the Python tests and benchmarks drive the network runner.
 *
 *     run_network                             lists the back ends
 *     run_network BACKEND MODEL METHOD        runs the model (features version 1) on each input
 *     run_network BACKEND MODEL METHOD GRAPH  likewise that graph, with the inputs as a sequence
 *     run_network BACKEND MODEL METHOD GRAPH remember    gives no output for the first of them
 *     run_network BACKEND MODEL METHOD GRAPH time        gives a line of CPU seconds for each
 *
 * Tensors come on stdin and go to stdout: four ints (depth, height, width, channels), then floats.
 */
#include "network/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static size_t value_count(const sf_tensor *tensor) {
    return sf_tensor_pixels(tensor) * (size_t)tensor->channels;
}

static slicefill_status run_one(sf_network *network, const sf_tensor *input, bool follows,
                                const char *mode, slicefill_error *error) {
    if (!follows && strcmp(mode, "remember") == 0)
        return sf_network_remember(network, 0, input, error);
    sf_tensor output;
    const clock_t start = clock();
    const slicefill_status status =
        (follows ? sf_network_run_next : sf_network_run)(network, 0, input, &output, error);
    if (status == SLICEFILL_OK && strcmp(mode, "time") == 0) {
        printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    } else if (status == SLICEFILL_OK) {
        const int size[4] = {output.depth, output.height, output.width, output.channels};
        fwrite(size, sizeof size, 1, stdout);
        fwrite(output.values, sizeof(float), value_count(&output), stdout);
    }
    fflush(stdout);
    return status;
}

static slicefill_status run_inputs(sf_network *network, bool sequence, const char *mode,
                                   slicefill_error *error) {
    slicefill_status status = SLICEFILL_OK;
    int size[4];
    for (int i = 0; status == SLICEFILL_OK && fread(size, sizeof size, 1, stdin) == 1; i++) {
        sf_tensor input = {size[0], size[1], size[2], size[3], NULL};
        input.values = malloc(value_count(&input) * sizeof(float));
        if (!input.values || !fread(input.values, value_count(&input) * sizeof(float), 1, stdin))
            abort();
        status = run_one(network, &input, sequence && i > 0, mode, error);
        free(input.values);
    }
    return status;
}

int main(int argc, char **argv) {
    const sf_backend *backend;
    for (size_t i = 0; (backend = sf_backend_at(i)); i++) {
        if (argc == 1)
            puts(backend->name);
        else if (strcmp(backend->name, argv[1]) == 0)
            break;
    }
    if (!backend || argc < 4 || argc > 6)
        return argc == 1 ? 0 : 2;
    sf_network *network;
    slicefill_error error;
    const char *graph = argc > 4 ? argv[4] : SF_MAIN_GRAPH;
    slicefill_status status =
        sf_network_open_graph_on(backend, argv[2], argv[3], 1, graph, 1, &network, &error);
    if (status == SLICEFILL_OK)
        status = run_inputs(network, argc > 4, argc > 5 ? argv[5] : "", &error);
    sf_network_close(network);
    if (status != SLICEFILL_OK)
        fprintf(stderr, "%s\n", error.message);
    return status != SLICEFILL_OK;
}

#include "input_file.h"
#include "network/plain.h"

enum { SIDE = 16, MOST_VALUES = 1 << 14 };

/* Whether it fits the input, and is small enough to run many times a second. */
static bool is_quick(const sf_graph *graph, sf_tensor input) {
    g_autofree sf_tensor *sizes = g_new0(sf_tensor, graph->count);
    sizes[0] = input;
    bool quick = sf_graph_sizes(graph, sizes, NULL) == SLICEFILL_OK;
    for (int i = 0; quick && i < graph->count; i++)
        quick = sf_tensor_pixels(&sizes[i]) * (size_t)sizes[i].channels <= MOST_VALUES;
    return quick;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    sf_network *network;
    slicefill_error error = {""};
    if (sf_network_open_graph_on(&sf_plain_backend, input_file(data, size), "test", 1,
                                 SF_MAIN_GRAPH, 1, &network, &error) != SLICEFILL_OK) {
        g_assert(error.message[0]);
        return 0;
    }
    const sf_graph *graph = sf_network_graph(network);
    sf_tensor input = {2, SIDE, SIDE, graph->layers[0].channels, NULL}, output;
    if (is_quick(graph, input)) {
        input.values = g_new0(float, sf_tensor_pixels(&input) * (size_t)input.channels);
        g_assert(sf_network_run(network, 0, &input, &output, &error) == SLICEFILL_OK);
        g_free(input.values);
    }
    sf_network_close(network);
    return 0;
}

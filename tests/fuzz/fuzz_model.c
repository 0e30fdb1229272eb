#include "input_file.h"
#include "network/graph.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    sf_graph graph = {0};
    slicefill_error error = {""};
    if (sf_graph_read(input_file(data, size), "test", 1, SF_MAIN_GRAPH, &graph, &error) ==
        SLICEFILL_OK) {
        g_autofree sf_tensor *sizes = g_new0(sf_tensor, graph.count);
        sizes[0] = (sf_tensor){2, 16, 16, graph.layers[0].channels, NULL};
        sf_graph_sizes(&graph, sizes, &error);
    } else {
        g_assert(error.message[0]);
    }
    sf_graph_free(&graph);
    return 0;
}

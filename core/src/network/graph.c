#include "network/graph.h"

#include "base/status.h"

#include <limits.h>
#include <stdlib.h>

#define BAD(...) SF_FAIL(error, SLICEFILL_BAD_MODEL, __VA_ARGS__)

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
        if (layer->op == SF_OP_ATTENTION && result->height * result->width > SF_MAX_TOKENS)
            return BAD(
                "slices of %d x %d are too large: layer %d would attend to more than %d pixels",
                input->height, input->width, i, SF_MAX_TOKENS);
    }
    return SLICEFILL_OK;
}

static bool is_input_of(const sf_layer *layer, int index) {
    for (int i = 0; i < layer->input_count; i++)
        if (layer->inputs[i] == index)
            return true;
    return false;
}

int sf_graph_last_reader(const sf_graph *graph, int index) {
    int reader = graph->count - 1;
    while (reader > index && graph->layers[reader].addend != index &&
           !is_input_of(&graph->layers[reader], index))
        reader--;
    return reader;
}

slicefill_status sf_graph_homes_in_chains(const sf_graph *graph, sf_adding adding,
                                          const int *starts, int *homes, slicefill_error *error) {
    int *busy_until = calloc((size_t)graph->count, sizeof *busy_until);
    if (!busy_until)
        return SF_NO_MEMORY(error);
    for (int i = 1; i < graph->count; i++) {
        const sf_layer *layer = &graph->layers[i];
        const int start = starts ? starts[i] : i;
        const bool alone = start == i && !(starts && i + 1 < graph->count && starts[i + 1] == i);
        int home = 0;
        if (adding == SF_ADD_IN_PLACE && alone && layer->addend > 0 &&
            sf_graph_last_reader(graph, layer->addend) == i && !is_input_of(layer, layer->addend))
            home = homes[layer->addend];
        else
            while (busy_until[home] >= start)
                home++;
        homes[i] = home;
        busy_until[home] = sf_graph_last_reader(graph, i);
    }
    free(busy_until);
    return SLICEFILL_OK;
}

slicefill_status sf_graph_homes(const sf_graph *graph, sf_adding adding, int *homes,
                                slicefill_error *error) {
    return sf_graph_homes_in_chains(graph, adding, NULL, homes, error);
}

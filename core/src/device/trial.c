#include "device/trial.h"

#include "base/status.h"
#include "network/plain.h"

#include <stdlib.h>

static void make_up(float *values, size_t count, float spread, uint32_t *seed) {
    for (size_t i = 0; i < count; i++) {
        *seed = *seed * 1664525 + 1013904223;
        values[i] = spread * ((float)(*seed >> 8) * 0x1p-23f - 1);
    }
}

/* False if memory runs out. */
static bool complete_layer(const sf_layer *layers, sf_layer *layer, uint32_t *seed) {
    layer->addend = layer->addend ? layer->addend : SF_NO_LAYER;
    layer->input_count = sf_max(layer->input_count, 1);
    for (int axis = 0; axis < 3; axis++) {
        layer->kernel[axis] = sf_max(layer->kernel[axis], 1);
        layer->stride[axis] = sf_max(layer->stride[axis], 1);
        layer->scale[axis] = sf_max(layer->scale[axis], 1);
    }
    int taken = 0;
    for (int i = 0; i < layer->input_count; i++)
        taken += layers[layer->inputs[i]].channels;
    if (layer->op == SF_OP_DEPTH_TO_SPACE)
        layer->channels = taken / sf_volume_of(layer->scale);
    else if (!layer->channels)
        layer->channels = taken;
    if (layer->op != SF_OP_CONV && layer->op != SF_OP_NORM)
        return true;
    const size_t terms =
        layer->op == SF_OP_NORM ? 1 : (size_t)sf_volume_of(layer->kernel) * (size_t)taken;
    const size_t given = (size_t)layer->channels;
    layer->weights = malloc(terms * given * sizeof(float));
    layer->bias = malloc(given * sizeof(float));
    if (!layer->weights || !layer->bias)
        return false;
    make_up(layer->weights, terms * given, sqrtf(6 / (float)terms), seed);
    make_up(layer->bias, given, 0.5f, seed);
    return true;
}

slicefill_status sf_trial_network(const sf_layer *layers, int count, sf_network **network,
                                  slicefill_error *error) {
    sf_graph graph = {calloc((size_t)count, sizeof *layers), 0};
    bool complete = graph.layers;
    for (uint32_t seed = 1; complete && graph.count < count; graph.count++) {
        graph.layers[graph.count] = layers[graph.count];
        complete = !graph.count || complete_layer(graph.layers, &graph.layers[graph.count], &seed);
    }
    if (complete)
        return sf_network_adopt(&sf_plain_backend, graph, "made up", 1, network, error);
    sf_graph_free(&graph);
    return SF_NO_MEMORY(error);
}

typedef struct {
    sf_runner runner;
    sf_network *network;
    sf_trial_inputs inputs;
    double *deviation;
} trial_state;

static slicefill_status compare(void *shared, size_t index, sf_worker *worker) {
    (void)index;
    trial_state *trial = shared;
    const size_t count = trial->inputs.count;
    const int channels = sf_network_graph(trial->network)->layers[0].channels;
    sf_request **requests = SF_NEW(&worker->scratch, sf_request *, count);
    uint32_t seed = 2;
    for (size_t i = 0; i < count; i++) {
        const int *size = trial->inputs.sizes[i];
        const size_t length = (size_t)sf_volume_of(size) * (size_t)channels;
        float *values = SF_NEW(&worker->scratch, float, length);
        make_up(values, length, trial->inputs.spread, &seed);
        requests[i] = SF_NEW(&worker->scratch, sf_request, 1);
        *requests[i] = (sf_request){.kind = SF_FROM_VALUES,
                                    .sources = {{values, length * sizeof *values}},
                                    .input = {size[0], size[1], size[2], channels, values}};
    }
    SF_TRY(sf_runner_run(&trial->runner, trial->runner.model, trial->network, worker, requests,
                         count, &worker->error));
    for (size_t i = 0; i < count; i++) {
        sf_tensor expected;
        SF_TRY(sf_network_run(trial->network, 0, &requests[i]->input, &expected, &worker->error));
        *trial->deviation =
            fmax(*trial->deviation, sf_tensor_deviation(&requests[i]->output, &expected));
    }
    return SLICEFILL_OK;
}

slicefill_status sf_trial_run(sf_lane *lanes, sf_network *network, sf_trial_inputs inputs,
                              double *deviation, slicefill_error *error) {
    trial_state trial = {{lanes, NULL, SF_BATCH_PIXELS}, network, inputs, deviation};
    sf_worker worker = {0};
    *deviation = 0;
    SF_TRY(sf_card_model_upload(lanes, sf_network_graph(network), &trial.runner.model, error));
    const slicefill_status status =
        sf_parallel_for((sf_team){&worker, 1}, 1, compare, &trial, error);
    sf_arena_trim(&worker.scratch, 0);
    sf_card_model_free(trial.runner.model);
    return status;
}

/* `z` is 1 for a 3D network and 0 for a 2D one. */
static slicefill_status try_small_u_net(sf_lane *lanes, int z, sf_trial_inputs inputs,
                                        slicefill_error *error) {
    const int wide = 1 + 2 * z, two = 1 + z;
    const sf_layer layers[] = {
        {.channels = 3},
        {SF_OP_CONV, {0}, .relu = true, .channels = 8, {wide, 3, 3}, .padding = {z, 1, 1}},
        {SF_OP_CONV, {1}, .addend = 1, true, 8, {wide, 3, 3}, .padding = {z, 1, 1}},
        {SF_OP_MAX_POOL, {2}, .kernel = {two, 2, 2}, .stride = {two, 2, 2}},
        {SF_OP_CONV, {3}, .channels = 3 * 4 * two},
        {SF_OP_DEPTH_TO_SPACE, {4}, .scale = {two, 2, 2}},
        {SF_OP_UPSAMPLE, {3}, .addend = 1, .scale = {two, 2, 2}},
        {SF_OP_COPY, {6}, .relu = true},
        {SF_OP_CONCAT, {5, 7}, .input_count = 2},
        {SF_OP_CONV, {8}, .channels = 4, {wide, 3, 3}, .padding = {z, 1, 1}},
    };
    sf_network *network = NULL;
    double deviation = 0;
    SF_TRY(sf_trial_network(layers, sizeof layers / sizeof *layers, &network, error));
    const slicefill_status status = sf_trial_run(lanes, network, inputs, &deviation, error);
    sf_network_close(network);
    if (status == SLICEFILL_OK && !(deviation <= SF_TRIAL_TOLERANCE))
        return SF_FAIL(error, SLICEFILL_FAILED, "a %dD network is %.1f%% off the CPU's answer",
                       2 + z, 100 * deviation);
    return status;
}

slicefill_status sf_trial_2d(sf_lane *lanes, slicefill_error *error) {
    static const int sizes[][3] = {{1, 8, 12}, {1, 16, 8}, {1, 4, 4}};
    return try_small_u_net(lanes, 0, (sf_trial_inputs){sizes, 3, 1}, error);
}

slicefill_status sf_trial_3d(sf_lane *lanes, slicefill_error *error) {
    static const int sizes[][3] = {{4, 6, 8}, {4, 6, 8}};
    return try_small_u_net(lanes, 1, (sf_trial_inputs){sizes, 2, 1}, error);
}

#include "device/card_model.h"

#include "base/status.h"
#include "device/schedule.h"

#include <stdlib.h>
#include <string.h>

static slicefill_status upload(sf_card_model *model, sf_lane *lane, slicefill_error *error) {
    const size_t bytes =
        sf_parameters_place(model->graph, model->places) * sizeof(sf_channel_group);
    SF_TRY(sf_lane_start(lane, error));
    SF_TRY(sf_lane_reserve(lane, SF_PINNED_UPLOAD, bytes, error));
    sf_channel_group *halves = memset(lane->memory[SF_PINNED_UPLOAD], 0, bytes);
    sf_parameters_write(model->graph, model->places, halves);
    SF_TRY(lane->driver->allocate(lane->stream, SF_ON_CARD, bytes, &model->parameters, error));
    return lane->driver->copy(lane->stream, SF_ON_CARD, model->parameters, halves, bytes, error);
}

/* -1 if memory runs out. */
static int find_lead_in(const sf_graph *graph) {
    int *slices = calloc((size_t)graph->count, sizeof *slices);
    if (!slices)
        return -1;
    for (int i = 1; i < graph->count; i++) {
        const sf_layer *layer = &graph->layers[i];
        for (int j = 0; j < layer->input_count; j++)
            slices[i] = sf_max(slices[i], slices[layer->inputs[j]] + (layer->op == SF_OP_PREVIOUS));
        if (layer->addend != SF_NO_LAYER)
            slices[i] = sf_max(slices[i], slices[layer->addend]);
    }
    const int lead_in = slices[graph->count - 1];
    free(slices);
    return lead_in;
}

static slicefill_status prepare(sf_card_model *model, sf_lane *lane, slicefill_error *error) {
    const size_t layers = (size_t)model->graph->count;
    model->lead_in = find_lead_in(model->graph);
    model->homes = calloc(layers, sizeof *model->homes);
    model->places = calloc(layers, sizeof *model->places);
    if (model->lead_in < 0 || !model->homes || !model->places ||
        !sf_sheet_rule_find(model->graph, &model->rule))
        return SF_NO_MEMORY(error);
    SF_TRY(sf_graph_homes(model->graph, SF_ADD_APART, model->homes, error));
    sf_lane_take(lane);
    const slicefill_status status = sf_lane_finish(lane, upload(model, lane, error), error);
    sf_lane_leave(lane);
    return status;
}

slicefill_status sf_card_model_upload(sf_lane *lane, const sf_graph *graph, sf_card_model **model,
                                      slicefill_error *error) {
    *model = malloc(sizeof **model);
    if (!*model)
        return SF_NO_MEMORY(error);
    **model = (sf_card_model){.driver = lane->driver, .graph = graph};
    pthread_mutex_init(&(*model)->schedules_lock, NULL);
    const slicefill_status status = prepare(*model, lane, error);
    if (status != SLICEFILL_OK) {
        sf_card_model_free(*model);
        *model = NULL;
    }
    return status;
}

void sf_card_model_free(sf_card_model *model) {
    if (!model)
        return;
    const int entered = model->driver->enter();
    sf_schedules_free(model);
    pthread_mutex_destroy(&model->schedules_lock);
    if (model->parameters)
        model->driver->release(SF_ON_CARD, model->parameters);
    model->driver->leave(entered);
    free(model->homes);
    free(model->places);
    free(model);
}

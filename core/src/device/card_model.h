/* A graph with its weights on the card. */
#ifndef SF_CARD_MODEL_H
#define SF_CARD_MODEL_H

#include "device/batch.h"
#include "device/lane.h"
#include "device/parameters.h"

#include <stdatomic.h>

typedef struct sf_schedule sf_schedule;

typedef struct sf_card_model {
    struct sf_card_model *next; /* of the same GPU */
    const sf_driver *driver;
    const sf_graph *graph; /* which must outlive this */
    sf_sheet_rule rule;
    int lead_in; /* how many slices before its own an output depends on */
    int *homes;
    void *parameters;            /* on the card */
    sf_parameter_places *places; /* each layer's, in `parameters` */
    pthread_mutex_t schedules_lock;
    sf_schedule *schedules;
    atomic_bool trusted; /* it has agreed with the CPU on a real input */
} sf_card_model;

/* Takes the lane itself. Sets `*model` to NULL on failure. */
slicefill_status sf_card_model_upload(sf_lane *lane, const sf_graph *graph, sf_card_model **model,
                                      slicefill_error *error);
void sf_card_model_free(sf_card_model *model);

#endif

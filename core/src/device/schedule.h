/* Runs a batch on a lane. The sizes, places and plans of the layers for one shape of batch are its
 * schedule, which is kept for the next batch of that shape on any lane: planning takes as long as
 * a hundred batches. */
#ifndef SF_SCHEDULE_H
#define SF_SCHEDULE_H

#include "device/card_model.h"

/* These need the lane taken. The outputs are in the batch's requests when this returns. */
slicefill_status sf_batch_run(sf_card_model *model, sf_lane *lane, const sf_batch *batch,
                              slicefill_error *error);

/* For timing: starts the layers of the lane's last batch again, without its copies. */
slicefill_status sf_batch_repeat_layers(sf_card_model *model, sf_lane *lane, const sf_batch *batch,
                                        slicefill_error *error);

/* Frees those that no lane is running. */
void sf_schedules_free(sf_card_model *model);

#endif

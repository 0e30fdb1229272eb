/* Whether a run uses the GPU, and what its report says of that. */
#ifndef SF_DEVICE_CHOICE_H
#define SF_DEVICE_CHOICE_H

#include "context.h"
#include "plan/plan.h"

/* Gives the zeroed `use` a model on the card, if a network is to run there on these `pixels`. */
slicefill_status sf_device_choose(slicefill_context *context, const char *device,
                                  const sf_method *method, double pixels, sf_gpu_use *use,
                                  slicefill_error *error);

/* `network` is NULL for a method without one. */
void sf_device_record(const sf_gpu_use *use, const sf_network *network, slicefill_plan *plan);

#endif

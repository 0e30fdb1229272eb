#include "fill/device_choice.h"

#include "base/status.h"

slicefill_status sf_device_choose(slicefill_context *context, const char *device,
                                  const sf_method *method, double pixels, sf_gpu_use *use,
                                  slicefill_error *error) {
    SF_TRY(sf_gpu_choose(sf_context_gpu(context), device, pixels, use, error));
    if (!use->gpu || !pixels)
        return SLICEFILL_OK;
    slicefill_error cause;
    const slicefill_status status =
        sf_context_card_model(context, method, &use->runner.model, &cause);
    return status == SLICEFILL_OK ? status : sf_gpu_record(use, status, &cause, error);
}

void sf_device_record(const sf_gpu_use *use, const sf_network *network, slicefill_plan *plan) {
    plan->backend = sf_gpu_backend(use, network);
    sf_gpu_note(use, &plan->gpu_note);
}

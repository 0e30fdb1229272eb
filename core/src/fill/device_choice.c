#include "fill/device_choice.h"

#include "base/status.h"

#include <string.h>

slicefill_status sf_device_choose(slicefill_context *context, const char *device,
                                  const sf_method *method, double pixels, sf_gpu_use *use,
                                  slicefill_error *error) {
    sf_gpu *gpu = sf_context_gpu(context);
    device = device ? device : "auto";
    use->required = !strcmp(device, "cuda");
    if (!strcmp(device, "cpu"))
        return SLICEFILL_OK;
    if (!use->required && strcmp(device, "auto") != 0)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       "there is no device \"%.64s\"; choose from auto, cpu, cuda", device);
    if (!use->required && !sf_gpu_is_worth_trying(gpu, pixels))
        return SLICEFILL_OK;

    const slicefill_status started = sf_gpu_start(gpu);
    if (started == SLICEFILL_NO_DEVICE && !use->required)
        return SLICEFILL_OK; /* most machines have none, which is not worth a note */
    if (started != SLICEFILL_OK)
        return sf_gpu_give_up(use, &gpu->found, error);
    use->runner.lanes = gpu->lanes;
    use->runner.most_pixels = SF_BATCH_PIXELS;
    slicefill_error cause;
    if (pixels &&
        sf_context_card_model(context, method, &use->runner.model, &cause) != SLICEFILL_OK)
        return sf_gpu_give_up(use, &cause, error);
    return SLICEFILL_OK;
}

void sf_device_record(const sf_gpu_use *use, const sf_network *network, slicefill_plan *plan) {
    plan->backend = use->helped ? use->runner.model->driver->name
                    : network   ? sf_network_backend(network)
                                : NULL;
    plan->gpu_note.message[0] = '\0';
    if (use->failed)
        sf_set_message(&plan->gpu_note, "the CPU did %s, because the GPU could not: %s",
                       use->helped ? "part of the work" : "the work", use->why.message);
    /* The cause may quote a path, or be cut short, and JSON takes only whole UTF-8. */
    for (char *c = plan->gpu_note.message; *c; c++)
        if (*c & 0x80)
            *c = '?';
}

#include "device/gpu.h"

#include "base/status.h"
#include "device/load.h"
#include "device/trial.h"

#include <unistd.h>

/* Estimates, not measurements. A core takes about 0.26 microseconds for a pixel, so these are some
 * five core-seconds against starting CUDA and cuDNN, and five core-milliseconds against a batch. */
static const double PIXELS_TO_START = 2e7, PIXELS_TO_USE = 2e4;

bool sf_gpu_is_inherited(const sf_gpu *gpu) {
    return gpu->driver && gpu->process != getpid();
}

static slicefill_status start(sf_gpu *gpu) {
    if (!gpu->driver) {
        SF_TRY(sf_driver_load(&gpu->driver, &gpu->found));
        gpu->process = getpid();
        for (int i = 0; i < SF_LANES; i++)
            sf_lane_init(&gpu->lanes[i], gpu->driver, i);
    }
    SF_TRY(gpu->driver->find_card(&gpu->found));
    const slicefill_error card = gpu->found;
    slicefill_error cause;
    const slicefill_status status = sf_trial_2d(gpu->lanes, &cause);
    if (status != SLICEFILL_OK)
        sf_set_message(&gpu->found, "%s failed its check: %s", card.message, cause.message);
    return status;
}

slicefill_status sf_gpu_start(sf_gpu *gpu) {
    if (sf_gpu_is_inherited(gpu)) {
        if (gpu->status == SLICEFILL_OK || gpu->status == SLICEFILL_NO_MEMORY)
            gpu->status = SF_FAIL(&gpu->found, SLICEFILL_FAILED,
                                  "CUDA cannot be used in a process forked after it was started");
    } else if (!gpu->tried || gpu->status == SLICEFILL_NO_MEMORY) {
        gpu->status = start(gpu);
    }
    gpu->tried = true;
    return gpu->status;
}

static bool is_3d(const sf_graph *graph) {
    for (const sf_layer *layer = graph->layers; layer < graph->layers + graph->count; layer++)
        if (layer->kernel[0] > 1 || layer->stride[0] > 1 || layer->scale[0] > 1 ||
            layer->padding[0] > 0)
            return true;
    return false;
}

slicefill_status sf_card_model_create(sf_lane *lanes, const sf_graph *graph, sf_card_model **model,
                                      slicefill_error *error) {
    *model = NULL;
    if (is_3d(graph))
        SF_TRY(sf_trial_3d(lanes, error));
    return sf_card_model_upload(lanes, graph, model, error);
}

void sf_gpu_free(sf_gpu *gpu) {
    for (int i = 0; gpu->driver && !sf_gpu_is_inherited(gpu) && i < SF_LANES; i++)
        sf_lane_free(&gpu->lanes[i]);
}

bool sf_gpu_is_worth_trying(sf_gpu *gpu, double pixels) {
    if (pixels < PIXELS_TO_USE)
        return false;
    /* A series of fills repays the start as well as one large fill does. */
    if (!gpu->tried)
        gpu->pixels_waited += pixels;
    return gpu->tried || gpu->pixels_waited >= PIXELS_TO_START;
}

slicefill_status sf_gpu_give_up(sf_gpu_use *use, const slicefill_error *cause,
                                slicefill_error *error) {
    if (!atomic_exchange(&use->failed, true))
        use->why = *cause;
    return use->required ? SF_FAIL(error, SLICEFILL_NO_DEVICE, "no usable GPU: %s", cause->message)
                         : SLICEFILL_OK;
}

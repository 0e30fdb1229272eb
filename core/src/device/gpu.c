#include "device/gpu.h"

#include "base/status.h"
#include "device/load.h"
#include "device/trial.h"

#include <string.h>
#include <unistd.h>

/* A core takes up to 0.3 microseconds for a pixel. Starting the card and planning a first fill take
 * 0.8 seconds; after that a fill takes at least 0.5 ms, and 50 more if its shape is new. */
static const double PIXELS_A_CORE_TO_START = 2.5e6, PIXELS_TO_USE = 2e4;
enum { MOST_BUSY_CORES = 32 }; /* a fill seldom has the gaps for more */

bool sf_gpu_is_inherited(const sf_gpu *gpu) {
    return gpu->driver && gpu->process != getpid();
}

static slicefill_status start(sf_gpu *gpu) {
    if (!gpu->driver) {
        SF_TRY(sf_driver_load(&gpu->driver, &gpu->found));
        gpu->process = getpid();
        pthread_mutex_init(&gpu->models_lock, NULL);
        for (int i = 0; i < SF_LANES; i++)
            sf_lane_init(&gpu->lanes[i], gpu->driver);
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

bool sf_graph_is_3d(const sf_graph *graph) {
    for (const sf_layer *layer = graph->layers; layer < graph->layers + graph->count; layer++)
        if (layer->kernel[0] > 1 || layer->stride[0] > 1 || layer->scale[0] > 1 ||
            layer->padding[0] > 0)
            return true;
    return false;
}

slicefill_status sf_card_model_create(sf_lane *lanes, const sf_graph *graph, sf_card_model **model,
                                      slicefill_error *error) {
    *model = NULL;
    if (sf_graph_is_3d(graph))
        SF_TRY(sf_trial_3d(lanes, error));
    const slicefill_status status = sf_card_model_upload(lanes, graph, model, error);
    if (status != SLICEFILL_NO_MEMORY)
        return status;
    sf_lanes_release_memory(lanes); /* which earlier calls have left */
    return sf_card_model_upload(lanes, graph, model, error);
}

static sf_card_model **link_to(sf_gpu *gpu, const sf_network *network) {
    sf_card_model **link = &gpu->models;
    while (*link && (*link)->graph != sf_network_graph(network))
        link = &(*link)->next;
    return link;
}

slicefill_status sf_gpu_model(sf_gpu *gpu, const sf_network *network, sf_card_model **model,
                              slicefill_error *error) {
    pthread_mutex_lock(&gpu->models_lock);
    sf_card_model **link = link_to(gpu, network);
    const slicefill_status status =
        *link ? SLICEFILL_OK
              : sf_card_model_create(gpu->lanes, sf_network_graph(network), link, error);
    *model = *link;
    pthread_mutex_unlock(&gpu->models_lock);
    return status;
}

void sf_gpu_forget(sf_gpu *gpu, const sf_network *network) {
    if (!network || sf_gpu_is_inherited(gpu))
        return;
    sf_card_model **link = link_to(gpu, network), *model = *link;
    if (model)
        *link = model->next;
    sf_card_model_free(model);
}

void sf_gpu_free(sf_gpu *gpu) {
    if (!gpu->driver || sf_gpu_is_inherited(gpu))
        return;
    for (int i = 0; i < SF_LANES; i++)
        sf_lane_free(&gpu->lanes[i]);
    pthread_mutex_destroy(&gpu->models_lock);
}

bool sf_gpu_is_worth_trying(sf_gpu *gpu, double pixels) {
    if (pixels < PIXELS_TO_USE)
        return false;
    /* A series of fills repays the start as well as one large fill does. */
    if (!gpu->tried)
        gpu->pixels_waited += pixels;
    return gpu->tried ||
           gpu->pixels_waited >= PIXELS_A_CORE_TO_START * sf_min(sf_core_count(), MOST_BUSY_CORES);
}

static slicefill_status give_up(sf_gpu_use *use, const slicefill_error *cause,
                                slicefill_error *error) {
    if (!atomic_exchange(&use->failed, true))
        use->why = *cause;
    return use->required ? SF_FAIL(error, SLICEFILL_NO_DEVICE, "no usable GPU: %s", cause->message)
                         : SLICEFILL_OK;
}

slicefill_status sf_gpu_choose(sf_gpu *gpu, const char *device, double pixels, sf_gpu_use *use,
                               slicefill_error *error) {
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
        return give_up(use, &gpu->found, error);
    use->gpu = gpu;
    use->runner.lanes = gpu->lanes;
    use->runner.most_pixels = SF_BATCH_PIXELS;
    return SLICEFILL_OK;
}

slicefill_status sf_gpu_record(sf_gpu_use *use, slicefill_status status,
                               const slicefill_error *cause, slicefill_error *error) {
    if (status == SLICEFILL_OK)
        use->helped = true;
    /* A model that does not fit its input is no fault of the card's. The CPU will report it. */
    return status == SLICEFILL_OK || status == SLICEFILL_BAD_MODEL ? SLICEFILL_OK
                                                                   : give_up(use, cause, error);
}

const char *sf_gpu_backend(const sf_gpu_use *use, const sf_network *network) {
    return use->helped ? use->gpu->driver->name : network ? sf_network_backend(network) : NULL;
}

void sf_gpu_note(const sf_gpu_use *use, slicefill_error *note) {
    note->message[0] = '\0';
    if (use->failed)
        sf_set_message(note, "the CPU did %s, because the GPU could not: %s",
                       use->helped ? "part of the work" : "the work", use->why.message);
    /* The cause may quote a path, or be cut short, and JSON takes only whole UTF-8. */
    for (char *c = note->message; *c; c++)
        if (*c & 0x80)
            *c = '?';
}

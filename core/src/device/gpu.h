/* A context's GPU: finding and checking it, and choosing whether a call uses it. */
#ifndef SF_GPU_H
#define SF_GPU_H

#include "device/runner.h"

/* All zeros before its first use. */
typedef struct {
    bool tried;
    slicefill_status status; /* SLICEFILL_NO_DEVICE if this machine or build simply has none */
    slicefill_error found;   /* the card, or why it cannot be used */
    const sf_driver *driver; /* set once `lanes` and `models_lock` are */
    sf_lane lanes[SF_LANES];
    pthread_mutex_t models_lock;
    sf_card_model *models;
    long process;         /* that loaded the driver */
    double pixels_waited; /* done by the CPU because the GPU had not been started */
} sf_gpu;

/* Loads, starts and checks it in 2D, the first time. Fails with `gpu->status`. */
slicefill_status sf_gpu_start(sf_gpu *gpu);
void sf_gpu_free(sf_gpu *gpu);

bool sf_graph_is_3d(const sf_graph *graph);

/* Uploads a graph to a started GPU. A 3D one first needs the 3D check, which 2D never waits on. */
slicefill_status sf_card_model_create(sf_lane *lanes, const sf_graph *graph, sf_card_model **model,
                                      slicefill_error *error);

/* The network on a started GPU, uploaded at its first use. Any worker may ask. */
slicefill_status sf_gpu_model(sf_gpu *gpu, const sf_network *network, sf_card_model **model,
                              slicefill_error *error);

/* Frees the GPU's copy, if it has one. This must come before the network is closed. */
void sf_gpu_forget(sf_gpu *gpu, const sf_network *network);

/* True in a forked child, where nothing of CUDA's may be used or even freed. */
bool sf_gpu_is_inherited(const sf_gpu *gpu);

/* Whether a call with this many network pixels should try the GPU. Counts those that do not. */
bool sf_gpu_is_worth_trying(sf_gpu *gpu, double pixels);

/* One call's use of the GPU. All zeros if it has none. */
typedef struct {
    sf_gpu *gpu;
    sf_runner runner;
    bool required;      /* a failure fails the call; otherwise the CPU takes over */
    atomic_bool helped; /* some of the result is the GPU's */
    atomic_bool failed;
    slicefill_error why; /* it failed; read it once the workers have ended */
} sf_gpu_use;

/* Gives the zeroed `use` the GPU, if the option `device` and these network `pixels` call for it. */
slicefill_status sf_gpu_choose(sf_gpu *gpu, const char *device, double pixels, sf_gpu_use *use,
                               slicefill_error *error);

/* Records how a piece of work on the card ended. Succeeds unless it failed and the CPU may not take
 * over. */
slicefill_status sf_gpu_record(sf_gpu_use *use, slicefill_status status,
                               const slicefill_error *cause, slicefill_error *error);

/* For the report: what ran the network, and why the CPU took over (empty if it did not). */
const char *sf_gpu_backend(const sf_gpu_use *use, const sf_network *network);
void sf_gpu_note(const sf_gpu_use *use, slicefill_error *note);

#endif

/* Runs a network on successive slices: on the GPU if the call has one, or else on the CPU. */
#ifndef SF_PLANES_H
#define SF_PLANES_H

#include "device/gpu.h"

/* How many slices of this many pixels keep the card busy; 0 without one. */
int sf_planes_at_once(const sf_gpu_use *use, size_t pixels);

/* Each plane of `input` is a slice, and the first starts a sequence. The output is in the worker's
 * scratch memory. A failure sets `worker->error`. */
slicefill_status sf_planes_run(sf_gpu_use *use, sf_network *network, sf_worker *worker,
                               const sf_tensor *input, sf_tensor *output);

#endif

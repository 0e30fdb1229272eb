/* What the programs that need a card share. */
#ifndef HARNESS_H
#define HARNESS_H

#include "context.h"
#include "model_path.h"
#include "network/plain.h"

#include <stdio.h>
#include <stdlib.h>

enum { EXIT_SKIPPED = 77 };

/* Ends the program as skipped where there is no GPU, and as failed where there is a broken one. */
static inline sf_gpu *start_gpu(slicefill_context *context) {
    sf_gpu *gpu = sf_context_gpu(context);
    const slicefill_status status = sf_gpu_start(gpu);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%s: %s\n",
           status == SLICEFILL_NO_DEVICE ? "skipped"
           : status                      ? "FAILED"
                                         : "on",
           gpu->found.message);
    if (status == SLICEFILL_NO_DEVICE || !gpu->driver)
        exit(status == SLICEFILL_NO_DEVICE ? EXIT_SKIPPED : EXIT_FAILURE);
    return gpu;
}

/* The shipped model on the plain C back end. */
static inline slicefill_status open_shipped(const char *method, sf_network **network,
                                            slicefill_error *error) {
    char *path = sf_shipped_model_path(method);
    const slicefill_status status = sf_network_open_on(
        &sf_plain_backend, path, method, slicefill_method_features(method), 1, network, error);
    free(path);
    return status;
}

#endif

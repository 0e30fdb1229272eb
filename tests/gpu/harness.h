/* What the programs that need a card share. */
#ifndef HARNESS_H
#define HARNESS_H

#include "context.h"
#include "model_path.h"
#include "network/plain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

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

/* A graph of a model on the plain C back end. Without a `path`, it is the shipped one. */
static inline slicefill_status open_graph(const char *path, const char *method, const char *graph,
                                          sf_network **network, slicefill_error *error) {
    char *shipped = sf_shipped_model_path(method);
    const int features = strcmp(method, "ducts") ? slicefill_method_features(method) : 1;
    const slicefill_status status = sf_network_open_graph_on(
        &sf_plain_backend, path ? path : shipped, method, features, graph, 1, network, error);
    free(shipped);
    return status;
}

static const char *const DUCT_GRAPHS[] = {"interpolate", "segment_real", "segment_generated"};

#endif

/* The table of operations through which a network runs. */
#ifndef SF_BACKEND_H
#define SF_BACKEND_H

#include "network/graph.h"

/* One layer's work. If the layer has an addend, `output` already holds it, to be added to.
 * The tensors may be bands (bands.h). A convolution then gets a copy of its layer, whose padding
 * along y is the rows of zeros above the input; below are as many as the output needs. */
typedef struct {
    const sf_layer *layer;
    int index; /* of the layer */
    const sf_tensor *inputs[SF_MAX_INPUTS];
    const sf_tensor *output; /* never overlaps an input */
    void *state;             /* the back end's own */
    int worker;
    slicefill_error *error;
    float *remembered; /* the plane before the input's first; a `previous` layer leaves its last */
    int above;         /* rows of the first input above the one that the output starts at */
} sf_step;

typedef slicefill_status sf_operation(const sf_step *step);

typedef struct {
    const char *name;
    /* Optional. `close` is called on any state that `open` has set, also after a failure. */
    slicefill_status (*open)(const sf_graph *graph, int workers, void **state,
                             slicefill_error *error);
    void (*close)(void *state);
    sf_operation *operations[SF_OP_COUNT];
    sf_precision precision;
} sf_backend;

/* The back ends that this build and this CPU have, for index 0, 1, ...; NULL past the last.
 * The first is the fastest, and the last is the plain C reference. */
const sf_backend *sf_backend_at(size_t index);

/* As sf_network_open_graph, which takes the fastest back end that is precise enough. */
slicefill_status sf_network_open_graph_on(const sf_backend *backend, const char *path,
                                          const char *method, int features, const char *graph,
                                          int workers, sf_network **network,
                                          slicefill_error *error);

/* Takes over the graph, whether or not this succeeds. `path` names it in messages. */
slicefill_status sf_network_adopt(const sf_backend *backend, sf_graph graph, const char *path,
                                  int workers, sf_network **network, slicefill_error *error);

static inline size_t sf_tensor_pixels(const sf_tensor *tensor) {
    return (size_t)tensor->depth * (size_t)tensor->height * (size_t)tensor->width;
}

/* The channels of one pixel. */
static inline float *sf_tensor_at(const sf_tensor *tensor, int z, int y, int x) {
    return tensor->values +
           (((size_t)z * tensor->height + y) * tensor->width + x) * tensor->channels;
}

#endif

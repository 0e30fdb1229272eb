/* The layers of a network, as docs/model-format.md defines them. */
#ifndef SF_GRAPH_H
#define SF_GRAPH_H

#include "network/network.h"

#include <stdbool.h>

typedef enum {
    SF_OP_COPY,
    SF_OP_CONCAT,
    SF_OP_CONV,
    SF_OP_MAX_POOL,
    SF_OP_UPSAMPLE,
    SF_OP_DEPTH_TO_SPACE,
    SF_OP_MEAN_POOL,
    SF_OP_BILINEAR,
    SF_OP_SLICE,
    SF_OP_PRODUCT,
    SF_OP_FUNCTION,
    SF_OP_NORM,
    SF_OP_ATTENTION,
    SF_OP_PREVIOUS,
    SF_OP_LOCAL_SEPARABLE,
    SF_OP_COUNT
} sf_op;

typedef enum { SF_SIGMOID, SF_TANH, SF_GELU, SF_SOFTSIGN, SF_CLAMP, SF_FUNCTION_COUNT } sf_function;

/* The values whose mean and variance a norm takes out, before its weights and bias. */
typedef enum {
    SF_OVER_NOTHING, /* a batch norm, whose statistics are in its weights and bias */
    SF_OVER_PIXEL,   /* all channels of one pixel */
    SF_OVER_GROUP,   /* one group of neighbouring channels, in all pixels */
    SF_OVER_COUNT
} sf_norm_extent;

enum { SF_MAX_INPUTS = 8, SF_NO_LAYER = -1 };
enum { SF_MAX_TAPS = 63, SF_MAX_HEAD_CHANNELS = 128, SF_MAX_TOKENS = 1 << 14 };

/* Computes relu(op(inputs) + addend). Layers are named by index, and triples run z, y, x. */
typedef struct {
    sf_op op;
    int inputs[SF_MAX_INPUTS];
    int input_count;
    int addend; /* or SF_NO_LAYER */
    bool relu;
    int channels;                         /* of the result */
    int kernel[3], stride[3], padding[3]; /* of a convolution or pooling; else 1, 1 and 0 */
    int scale[3];                         /* by which the result is larger; else 1 */
    float *weights; /* a convolution's are [z][y][x][in][out]; a norm has one for each channel */
    float *bias;
    int first; /* channel of a slice */
    sf_function function;
    float low, high; /* of SF_CLAMP */
    sf_norm_extent over;
    float epsilon; /* added to a norm's variance */
    int groups;    /* of SF_OVER_GROUP, or the heads of attention; they divide `channels` */
    int taps;      /* of a local separable kernel along each axis; odd */
} sf_layer;

/* Layer 0 stands for the input, and has only `channels`. The last layer gives the output. */
typedef struct {
    sf_layer *layers;
    int count;
} sf_graph;

/* Free `graph` whether or not this succeeds. The message leaves the caller to name the file. */
slicefill_status sf_graph_read(const char *path, const char *method, int features, const char *name,
                               sf_graph *graph, slicefill_error *error);
void sf_graph_free(sf_graph *graph);

/* Sets the sizes of `results[1...]`, one for each layer, from those of the input `results[0]`. */
slicefill_status sf_graph_sizes(const sf_graph *graph, sf_tensor *results, slicefill_error *error);

/* In place, a layer takes the home of an addend that nothing else needs. */
typedef enum { SF_ADD_IN_PLACE, SF_ADD_APART } sf_adding;

/* Sets `homes[1...]` to the first buffer that is idle when each layer needs one for its result. */
slicefill_status sf_graph_homes(const sf_graph *graph, sf_adding adding, int *homes,
                                slicefill_error *error);

/* Likewise, where the layers of a chain (bands.h) run by turns. `starts` may be NULL. */
slicefill_status sf_graph_homes_in_chains(const sf_graph *graph, sf_adding adding,
                                          const int *starts, int *homes, slicefill_error *error);

/* The last layer that takes this one's result, or this one if none does. */
int sf_graph_last_reader(const sf_graph *graph, int index);

const sf_graph *sf_network_graph(const sf_network *network);

static inline int sf_volume_of(const int triple[3]) {
    return triple[0] * triple[1] * triple[2];
}

/* Whether each pixel of a convolution's result comes from that pixel of its input alone. */
static inline bool sf_is_pointwise(const sf_layer *layer) {
    return sf_volume_of(layer->kernel) == 1 && sf_volume_of(layer->stride) == 1 &&
           !(layer->padding[0] | layer->padding[1] | layer->padding[2]);
}

#endif

/* A trained network, read from a model file (docs/model-format.md) and ready to run. */
#ifndef SF_NETWORK_H
#define SF_NETWORK_H

#include "slicefill.h"

#include <stdbool.h>

#define SF_MAIN_GRAPH "main" /* that of a network in one part */

typedef struct sf_network sf_network;

/* Channels-last: values[depth][height][width][channels]. A 2D tensor has a depth of 1. */
typedef struct {
    int depth, height, width, channels;
    float *values;
} sf_tensor;

/* Rounding to 8 bits suits a network whose inputs are normalised, and whose outputs are logits. */
typedef enum { SF_FLOATING_POINT, SF_EIGHT_BITS } sf_precision;

/* Opens one of a file's named graphs. Refuses a model made for another method, or for another
 * version of that method's features. Up to `workers` threads may then run it at once, each under
 * its own index. */
slicefill_status sf_network_open_graph(const char *path, const char *method, int features,
                                       const char *graph, sf_precision precision, int workers,
                                       sf_network **network, slicefill_error *error);
void sf_network_close(sf_network *network);

/* A file whose list of graphs is damaged lacks none; opening tells of that fault. */
slicefill_status sf_model_lacks_graph(const char *path, const char *graph, bool *is_lacking,
                                      slicefill_error *error);

/* The name of the back end that runs it. */
const char *sf_network_backend(const sf_network *network);

/* The sizes that a run would give, with no values. */
slicefill_status sf_network_output_size(sf_network *network, int worker, const sf_tensor *input,
                                        sf_tensor *output, slicefill_error *error);

/* Runs on the calling thread alone. The output is valid until this worker's next run. */
slicefill_status sf_network_run(sf_network *network, int worker, const sf_tensor *input,
                                sf_tensor *output, slicefill_error *error);

/* A run's planes are a sequence, in which a `previous` layer gives zeros for the first. This
 * continues the sequence of the worker's last run instead, whose planes were of the same size. */
slicefill_status sf_network_run_next(sf_network *network, int worker, const sf_tensor *input,
                                     sf_tensor *output, slicefill_error *error);

/* As sf_network_run, but does only what sf_network_run_next will need. */
slicefill_status sf_network_remember(sf_network *network, int worker, const sf_tensor *input,
                                     slicefill_error *error);

/* Frees what runs have left: their outputs and sequences. No worker may be running. */
void sf_network_trim(sf_network *network);

#endif

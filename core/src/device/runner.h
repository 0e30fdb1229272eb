/* Runs any number of requests on the card, in smaller batches if its memory is short. */
#ifndef SF_RUNNER_H
#define SF_RUNNER_H

#include "base/parallel.h"
#include "device/card_model.h"

enum { SF_BATCH_PIXELS = 1 << 20 };

/* Shared by the workers of one call. */
typedef struct {
    sf_lane *lanes;
    sf_card_model *model;      /* of a fill */
    atomic_size_t most_pixels; /* of a batch; starts as SF_BATCH_PIXELS */
} sf_runner;

/* Gives each request its output, in the worker's scratch memory unless it has its own, and leaves
 * them in another order. `network` has the model's graph. */
slicefill_status sf_runner_run(sf_runner *runner, sf_card_model *model, sf_network *network,
                               sf_worker *worker, sf_request **requests, size_t count,
                               slicefill_error *error);

/* The root mean square of the difference, as a share of that of `expected`. */
double sf_tensor_deviation(const sf_tensor *found, const sf_tensor *expected);

/* A model's first answer on the card is compared with the CPU's. Marks it as trusted, or fails. */
slicefill_status sf_check_answer(sf_card_model *model, const sf_tensor *found,
                                 const sf_tensor *expected, slicefill_error *error);

#endif

/* One worker's way through a graph, in as little memory as the results' lifetimes allow. */
#ifndef SF_WALK_H
#define SF_WALK_H

#include "network/backend.h"

typedef struct sf_walk sf_walk;

/* NULL if memory runs out. `state` is the back end's. */
sf_walk *sf_walk_create(const sf_graph *graph, const sf_backend *backend, void *state, int worker);
void sf_walk_free(sf_walk *walk);

/* Frees the values that runs have left. */
void sf_walk_trim(sf_walk *walk);

/* The sizes that a run would give, with no values. */
slicefill_status sf_walk_measure(sf_walk *walk, const sf_tensor *input, sf_tensor *output,
                                 slicefill_error *error);

/* Runs the layers up to `last`, which is the graph's last, a `previous` layer or 0. If the input
 * `follows` that of the last run, `previous` layers start with what that run left. */
slicefill_status sf_walk_run(sf_walk *walk, const sf_tensor *input, int last, bool follows,
                             sf_tensor *output, slicefill_error *error);

#endif

/* Large planes go through a chain of layers a band of rows at a time. A result that only the chain
 * reads then needs room for just a few rows, which are still in cache when they are read. */
#ifndef SF_BANDS_H
#define SF_BANDS_H

#include "network/graph.h"

typedef struct {
    int first, end;
} sf_rows;

/* Sets `starts[1...]` to the first layer of each layer's chain. One that runs whole is alone in
 * its. */
void sf_find_chains(const sf_graph *graph, const sf_tensor *results, int *starts);

/* The rows in each of a result's bands. The first and the last may have fewer. */
int sf_band_height(const sf_layer *layer, const sf_tensor *result);

/* The rows of one of a layer's inputs that a band of its result is made from. They may reach past
 * the input's edges. A band starts and ends on a multiple of the layer's scale. */
sf_rows sf_rows_taken(const sf_layer *layer, int input, sf_rows band);

#endif

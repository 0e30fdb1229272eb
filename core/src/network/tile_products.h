/* The products of Winograd's tiles (winograd.h), for processors whose widest vectors are AVX2. They
 * are 36 small products at a time, which oneDNN does at half the speed there. */
#ifndef SF_TILE_PRODUCTS_H
#define SF_TILE_PRODUCTS_H

#include "network/graph.h"

bool sf_tile_products_suit_cpu(void);

/* The layer's weights, in the order in which they are read. Free them; NULL without memory. */
float *sf_tile_weights_create(const sf_layer *layer, int taken);

/* From rows[count][point][taken] to products[count][point][given]. */
void sf_tile_multiply(const float *weights, int taken, int given, const float *rows, int count,
                      float *products);

#endif

/* Sums of products of unsigned bytes with quantised weights. Called for each few rows, oneDNN's
 * own would take longer to start than these take to finish. */
#ifndef SF_BYTE_PRODUCTS_H
#define SF_BYTE_PRODUCTS_H

#include "network/matrix.h"
#include "network/quantised_weights.h"

enum { SF_TILE_PIXELS = 6 }; /* two vectors of sums for each fill 12 of AVX2's 16 registers */

/* What all of a convolution's tiles share. Offsets are in bytes. */
typedef struct {
    const sf_layer *layer;
    const sf_quantised_weights *weights;
    const ptrdiff_t *group_offsets; /* from a window's corner */
    const float *gains, *levels;    /* for each channel, its result is sum * gain + level */
} sf_byte_job;

/* Finishes `count` successive pixels of `output`, with the layer's addend and ReLU. All of
 * `corners` must be readable, also those past `count`. */
typedef void sf_byte_product(const sf_byte_job *job, const uint8_t *const corners[SF_TILE_PIXELS],
                             int count, float *output);

sf_byte_product *sf_byte_product_with(sf_byte_instructions instructions);

#endif

/* A convolution's weights as 8-bit integers, laid out for byte_products.h. */
#ifndef SF_QUANTISED_WEIGHTS_H
#define SF_QUANTISED_WEIGHTS_H

#include "network/graph.h"

#include <stdint.h>

/* An instruction multiplies a quad of bytes. Each row of the kernel is a run of whole groups of
 * quads, and output channels go in blocks. Zeros fill up all three. */
enum { SF_QUAD = 4, SF_GROUP_QUADS = 6, SF_GROUP_BYTES = SF_QUAD * SF_GROUP_QUADS, SF_BLOCK = 16 };

typedef struct {
    int pixel_bytes; /* the input's channels, in whole quads */
    int run_groups;  /* in a row of the kernel */
    int groups;      /* in the whole kernel */
    int blocks;
    int8_t *integers; /* [block][group][quad][channel in the block][byte] */
    float *steps;     /* for each channel, the weight that 1 stands for */
    float *totals;    /* for each channel, the sum of its integers */
    float *bias;
    void *allocation; /* the owner frees this */
} sf_quantised_weights;

/* Within a group, the products of the same two bytes of each quad add up to no more than 16 bits
 * hold, whatever the input: AVX2 has no wider sums. False if memory runs out. */
bool sf_quantise_weights(const sf_layer *layer, int taken, sf_quantised_weights *weights);

#endif

/* The back ends that run convolutions on a matrix library. */
#ifndef SF_PRODUCTS_H
#define SF_PRODUCTS_H

#include "network/backend.h"

extern const sf_backend sf_product_backend;

/* Multiplies in bfloat16 and sums in float. Only for where sf_matrix_has_bfloat16. */
extern const sf_backend sf_bfloat16_product_backend;

#endif

/* The back end that multiplies 8-bit integers. Every instruction set gives the same answer. */
#ifndef SF_QUANTISED_H
#define SF_QUANTISED_H

#include "network/backend.h"

/* Only where sf_matrix_byte_instructions gives some. */
extern const sf_backend sf_quantised_backend;

#endif

/* The reference back end. Other CPU back ends share its operations that only move values. */
#ifndef SF_PLAIN_H
#define SF_PLAIN_H

#include "network/backend.h"

extern const sf_backend sf_plain_backend;

sf_operation sf_plain_concat, sf_plain_max_pool, sf_plain_upsample, sf_plain_depth_to_space;

/* A table of operations that brings only its own convolution. A copy is a concatenation of one. */
#define SF_PLAIN_OPERATIONS_WITH(conv)                                                             \
    {                                                                                              \
        [SF_OP_COPY] = sf_plain_concat, [SF_OP_CONCAT] = sf_plain_concat, [SF_OP_CONV] = (conv),   \
        [SF_OP_MAX_POOL] = sf_plain_max_pool, [SF_OP_UPSAMPLE] = sf_plain_upsample,                \
        [SF_OP_DEPTH_TO_SPACE] = sf_plain_depth_to_space                                           \
    }

#endif

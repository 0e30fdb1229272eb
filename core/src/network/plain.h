/* The reference back end. Other CPU back ends share all its operations but the convolution. */
#ifndef SF_PLAIN_H
#define SF_PLAIN_H

#include "network/backend.h"

extern const sf_backend sf_plain_backend;

sf_operation sf_plain_concat, sf_plain_pool, sf_plain_upsample, sf_plain_depth_to_space,
    sf_plain_bilinear, sf_plain_slice, sf_plain_elementwise, sf_plain_norm, sf_plain_attention,
    sf_plain_previous, sf_plain_local_separable;

/* A table of operations that brings only its own convolution. A copy is a concatenation of one. */
#define SF_PLAIN_OPERATIONS_WITH(conv)                                                             \
    {                                                                                              \
        [SF_OP_COPY] = sf_plain_concat, [SF_OP_CONCAT] = sf_plain_concat, [SF_OP_CONV] = (conv),   \
        [SF_OP_MAX_POOL] = sf_plain_pool, [SF_OP_UPSAMPLE] = sf_plain_upsample,                    \
        [SF_OP_DEPTH_TO_SPACE] = sf_plain_depth_to_space, [SF_OP_MEAN_POOL] = sf_plain_pool,       \
        [SF_OP_BILINEAR] = sf_plain_bilinear, [SF_OP_SLICE] = sf_plain_slice,                      \
        [SF_OP_PRODUCT] = sf_plain_elementwise, [SF_OP_FUNCTION] = sf_plain_elementwise,           \
        [SF_OP_NORM] = sf_plain_norm, [SF_OP_ATTENTION] = sf_plain_attention,                      \
        [SF_OP_PREVIOUS] = sf_plain_previous, [SF_OP_LOCAL_SEPARABLE] = sf_plain_local_separable   \
    }

#endif

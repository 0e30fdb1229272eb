/* The few calls in which oneDNN 2 and 3 differ, under one set of names. */
#ifndef SF_ONEDNN_API_H
#define SF_ONEDNN_API_H

#include <dnnl.h>
#include <stdlib.h>

#if DNNL_VERSION_MAJOR >= 3

typedef struct dnnl_memory_desc sf_dnnl_layout;
#define sf_dnnl_layout_create dnnl_memory_desc_create_with_tag
#define sf_dnnl_layout_destroy dnnl_memory_desc_destroy

static inline dnnl_status_t sf_dnnl_append_sum(dnnl_post_ops_t steps) {
    return dnnl_post_ops_append_sum(steps, 1, 0, dnnl_data_type_undef);
}

static inline dnnl_status_t sf_dnnl_append_relu(dnnl_post_ops_t steps) {
    return dnnl_post_ops_append_eltwise(steps, dnnl_eltwise_relu, 0, 0);
}

#else

typedef dnnl_memory_desc_t sf_dnnl_layout;
#define sf_dnnl_layout_destroy free

static inline dnnl_status_t sf_dnnl_layout_create(sf_dnnl_layout **layout, int rank,
                                                  const dnnl_dims_t sizes, dnnl_data_type_t type,
                                                  dnnl_format_tag_t order) {
    *layout = malloc(sizeof **layout);
    return *layout ? dnnl_memory_desc_init_by_tag(*layout, rank, sizes, type, order)
                   : dnnl_out_of_memory;
}

static inline dnnl_status_t sf_dnnl_append_sum(dnnl_post_ops_t steps) {
    return dnnl_post_ops_append_sum(steps, 1);
}

static inline dnnl_status_t sf_dnnl_append_relu(dnnl_post_ops_t steps) {
    return dnnl_post_ops_append_eltwise(steps, 1, dnnl_eltwise_relu, 0, 0);
}

#endif

/* A 1D convolution of stride 1, without padding. */
static inline dnnl_status_t sf_dnnl_convolution(dnnl_primitive_desc_t *choice, dnnl_engine_t engine,
                                                const sf_dnnl_layout *input,
                                                const sf_dnnl_layout *weights,
                                                const sf_dnnl_layout *bias,
                                                const sf_dnnl_layout *output,
                                                const_dnnl_primitive_attr_t attributes) {
    const dnnl_dims_t stride = {1}, none = {0};
#if DNNL_VERSION_MAJOR >= 3
    return dnnl_convolution_forward_primitive_desc_create(
        choice, engine, dnnl_forward_inference, dnnl_convolution_direct, input, weights, bias,
        output, stride, none, none, none, attributes);
#else
    dnnl_convolution_desc_t wanted;
    const dnnl_status_t status =
        dnnl_convolution_forward_desc_init(&wanted, dnnl_forward_inference, dnnl_convolution_direct,
                                           input, weights, bias, output, stride, none, none);
    return status ? status : dnnl_primitive_desc_create(choice, &wanted, attributes, engine, NULL);
#endif
}

#endif

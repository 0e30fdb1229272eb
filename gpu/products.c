/* Convolutions on cuDNN and matrix products on cuBLAS: halves, channels last, summed in float. */
#include "card.h"

#include "base/status.h"

#include <stdlib.h>

enum { MOST_AXES = 5 };

/* The scaling factors for half-precision data are floats, on the host. */
static const float one = 1, zero = 0;

struct sf_conv_plan {
    cudnnTensorDescriptor_t input, output, bias;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t convolution;
    cudnnActivationDescriptor_t relu;
    cudnnConvolutionFwdAlgo_t algorithm;
    size_t workspace_bytes;
    bool fuses;
};

static int padded_channels(const sf_card_tensor *tensor) {
    return tensor->groups * SF_GROUP;
}

/* cuBLAS's matrices are column-major, so to it each of ours is turned, and right comes first. */
slicefill_status sf_multiply(sf_stream *stream, const sf_product *product, slicefill_error *error) {
    const sf_matrices *a = &product->right, *b = &product->left, *c = &product->result;
    return CUBLAS(cublasGemmStridedBatchedEx, stream->cublas,
                  product->right_is_turned ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N,
                  product->columns, product->rows, product->terms, &product->scale, a->values,
                  CUDA_R_16F, a->row_step, (long long)a->matrix_step, b->values, CUDA_R_16F,
                  b->row_step, (long long)b->matrix_step, &zero, c->values, CUDA_R_16F, c->row_step,
                  (long long)c->matrix_step, product->count, CUBLAS_COMPUTE_32F,
                  CUBLAS_GEMM_DEFAULT);
}

/* cuDNN lists sizes as count, channels, z, y, x whatever the layout. With four axes there is no z,
 * and each plane counts as an input of its own. */
static void list_sizes(const sf_card_tensor *tensor, int axes, int sizes[MOST_AXES]) {
    sizes[0] = tensor->count * (axes < MOST_AXES ? tensor->size[0] : 1);
    sizes[1] = padded_channels(tensor);
    for (int i = 2; i < axes; i++)
        sizes[i] = tensor->size[i + 3 - axes];
}

static slicefill_status describe_tensor(const sf_card_tensor *tensor, int axes,
                                        cudnnTensorDescriptor_t *descriptor,
                                        slicefill_error *error) {
    int sizes[MOST_AXES], strides[MOST_AXES];
    list_sizes(tensor, axes, sizes);
    strides[1] = 1;
    strides[0] = sizes[1];
    for (int i = axes - 1; i > 1; i--) {
        strides[i] = strides[0];
        strides[0] *= sizes[i];
    }
    SF_TRY(CUDNN(cudnnCreateTensorDescriptor, descriptor));
    return CUDNN(cudnnSetTensorNdDescriptor, *descriptor, CUDNN_DATA_HALF, axes, sizes, strides);
}

static slicefill_status describe(const sf_launch *conv, sf_conv_plan *plan,
                                 slicefill_error *error) {
    const sf_layer *layer = &conv->layer;
    const bool flat = layer->kernel[0] == 1 && layer->stride[0] == 1 && layer->padding[0] == 0;
    const int axes = MOST_AXES - flat, dilation[3] = {1, 1, 1};
    const sf_card_tensor bias = {1, {1, 1, 1}, .groups = conv->output.groups};
    const sf_card_tensor filter = {padded_channels(&conv->output),
                                   {layer->kernel[0], layer->kernel[1], layer->kernel[2]},
                                   .groups = conv->inputs[0].groups};
    SF_TRY(describe_tensor(conv->inputs, axes, &plan->input, error));
    SF_TRY(describe_tensor(&conv->output, axes, &plan->output, error));
    SF_TRY(describe_tensor(&bias, axes, &plan->bias, error));

    int sizes[MOST_AXES];
    list_sizes(&filter, axes, sizes);
    SF_TRY(CUDNN(cudnnCreateFilterDescriptor, &plan->filter));
    SF_TRY(CUDNN(cudnnSetFilterNdDescriptor, plan->filter, CUDNN_DATA_HALF, CUDNN_TENSOR_NHWC, axes,
                 sizes));

    SF_TRY(CUDNN(cudnnCreateConvolutionDescriptor, &plan->convolution));
    SF_TRY(CUDNN(cudnnSetConvolutionNdDescriptor, plan->convolution, axes - 2,
                 layer->padding + flat, layer->stride + flat, dilation, CUDNN_CROSS_CORRELATION,
                 CUDNN_DATA_FLOAT));
    SF_TRY(CUDNN(cudnnSetConvolutionMathType, plan->convolution, CUDNN_TENSOR_OP_MATH));

    /* An overflow leads to NaNs, which must reach the output to be noticed. */
    SF_TRY(CUDNN(cudnnCreateActivationDescriptor, &plan->relu));
    return CUDNN(cudnnSetActivationDescriptor, plan->relu, CUDNN_ACTIVATION_RELU,
                 CUDNN_PROPAGATE_NAN, 0);
}

static slicefill_status choose(sf_stream *stream, sf_conv_plan *plan,
                               cudnnConvolutionFwdAlgo_t algorithm, slicefill_error *error) {
    plan->algorithm = algorithm;
    return CUDNN(cudnnGetConvolutionForwardWorkspaceSize, stream->cudnn, plan->input, plan->filter,
                 plan->convolution, plan->output, algorithm, &plan->workspace_bytes);
}

/* The algorithm is not chosen by timing, so that the same input always gets the same answer. */
slicefill_status sf_plan_create(sf_stream *stream, const sf_launch *conv, sf_conv_plan **created,
                                size_t *workspace_bytes, slicefill_error *error) {
    sf_conv_plan *plan = *created = calloc(1, sizeof *plan);
    if (!plan)
        return SF_NO_MEMORY(error);
    SF_TRY(describe(conv, plan, error));
    if (choose(stream, plan, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, NULL) ==
        SLICEFILL_OK)
        plan->fuses = conv->layer.relu;
    else
        SF_TRY(choose(stream, plan, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, error));
    *workspace_bytes = plan->workspace_bytes;
    return SLICEFILL_OK;
}

void sf_plan_free(sf_conv_plan *plan) {
    const cudnnTensorDescriptor_t tensors[] = {plan->input, plan->output, plan->bias};
    for (int i = 0; i < 3; i++)
        if (tensors[i])
            cudnnDestroyTensorDescriptor(tensors[i]);
    if (plan->filter)
        cudnnDestroyFilterDescriptor(plan->filter);
    if (plan->convolution)
        cudnnDestroyConvolutionDescriptor(plan->convolution);
    if (plan->relu)
        cudnnDestroyActivationDescriptor(plan->relu);
    free(plan);
}

slicefill_status sf_convolve(sf_stream *stream, sf_conv_plan *plan, const sf_launch *conv,
                             bool *fused, slicefill_error *error) {
    const void *input = conv->inputs[0].values;
    void *output = conv->output.values, *workspace = conv->workspace;
    if (plan->fuses) {
        /* The addend may not be NULL, but may be the output, and counts for nothing times 0. */
        const cudnnStatus_t result = cudnnConvolutionBiasActivationForward(
            stream->cudnn, &one, plan->input, input, plan->filter, conv->weights, plan->convolution,
            plan->algorithm, workspace, plan->workspace_bytes, conv->addend ? &one : &zero,
            plan->output, conv->addend ? (const void *)conv->addend : output, plan->bias,
            conv->bias, plan->relu, plan->output, output);
        /* Only trying tells which shapes cuDNN can fuse. */
        plan->fuses = CUDNN_STATUS_CATEGORY(result) != CUDNN_STATUS_NOT_SUPPORTED &&
                      CUDNN_STATUS_CATEGORY(result) != CUDNN_STATUS_BAD_PARAM;
        if ((*fused = plan->fuses))
            return sf_cudnn_status(result, "cudnnConvolutionBiasActivationForward", error);
    }
    return CUDNN(cudnnConvolutionForward, stream->cudnn, &one, plan->input, input, plan->filter,
                 conv->weights, plan->convolution, plan->algorithm, workspace,
                 plan->workspace_bytes, &zero, plan->output, output);
}

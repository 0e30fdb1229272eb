/* The parts of the CUDA driver table (core/src/device/driver.h). */
#ifndef SF_CARD_H
#define SF_CARD_H

#include "device/driver.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

struct sf_stream {
    cudaStream_t cuda;
    cudnnHandle_t cudnn;
    cublasHandle_t cublas;
};

/* Each turns a library's result into ours. `what` names the call in the message. */
slicefill_status sf_cuda_status(cudaError_t result, const char *what, slicefill_error *error);
slicefill_status sf_cudnn_status(cudnnStatus_t result, const char *what, slicefill_error *error);
slicefill_status sf_cublas_status(cublasStatus_t result, const char *what, slicefill_error *error);

/* These take the message to a variable named `error`. */
#define CUDA(function, ...) sf_cuda_status(function(__VA_ARGS__), #function, error)
#define CUDNN(function, ...) sf_cudnn_status(function(__VA_ARGS__), #function, error)
#define CUBLAS(function, ...) sf_cublas_status(function(__VA_ARGS__), #function, error)

slicefill_status sf_plan_create(sf_stream *stream, const sf_launch *conv, sf_conv_plan **plan,
                                size_t *workspace_bytes, slicefill_error *error);
void sf_plan_free(sf_conv_plan *plan);
slicefill_status sf_convolve(sf_stream *stream, sf_conv_plan *plan, const sf_launch *conv,
                             bool *fused, slicefill_error *error);

#endif

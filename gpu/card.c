/* The card, its memory, its streams and its matrix products. It is the first card that
 * CUDA_VISIBLE_DEVICES shows. */
#include "card.h"

#include "base/status.h"
#include "launch_kernel.h"

#include <stdlib.h>

enum { OLDEST_CAPABILITY = 75 }; /* Turing */

static slicefill_status failure(bool lacks_memory, const char *what, const char *cause,
                                slicefill_error *error) {
    return SF_FAIL(error, lacks_memory ? SLICEFILL_NO_MEMORY : SLICEFILL_FAILED, "%s: %s", what,
                   cause);
}

slicefill_status sf_cuda_status(cudaError_t result, const char *what, slicefill_error *error) {
    if (result == cudaSuccess)
        return SLICEFILL_OK;
    return failure(result == cudaErrorMemoryAllocation, what, cudaGetErrorString(result), error);
}

slicefill_status sf_cudnn_status(cudnnStatus_t result, const char *what, slicefill_error *error) {
    if (result == CUDNN_STATUS_SUCCESS)
        return SLICEFILL_OK;
    return failure(result == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED ||
                       result == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED,
                   what, cudnnGetErrorString(result), error);
}

slicefill_status sf_cublas_status(cublasStatus_t result, const char *what, slicefill_error *error) {
    if (result == CUBLAS_STATUS_SUCCESS)
        return SLICEFILL_OK;
    return failure(result == CUBLAS_STATUS_ALLOC_FAILED, what, cublasGetStatusString(result),
                   error);
}

static slicefill_status find_card(slicefill_error *error) {
    int driver = 0, count = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || !driver)
        return SF_FAIL(error, SLICEFILL_NO_DEVICE, "no NVIDIA driver");
    const cudaError_t counted = cudaGetDeviceCount(&count);
    if (counted == cudaErrorInsufficientDriver)
        return SF_FAIL(error, SLICEFILL_FAILED, "the NVIDIA driver is for CUDA %d.%d, not %d",
                       driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    if (counted == cudaErrorNoDevice || (counted == cudaSuccess && !count))
        return SF_FAIL(error, SLICEFILL_NO_DEVICE, "no GPU: the NVIDIA driver shows none");
    SF_TRY(sf_cuda_status(counted, "cudaGetDeviceCount", error));

    struct cudaDeviceProp card;
    SF_TRY(CUDA(cudaGetDeviceProperties, &card, 0));
    if (10 * card.major + card.minor < OLDEST_CAPABILITY)
        return SF_FAIL(error, SLICEFILL_FAILED, "%s is older than Turing", card.name);
    const size_t cudnn = cudnnGetVersion();
    sf_set_message(error, "%s, %zu MiB, CUDA %d.%d, cuDNN %zu.%zu", card.name,
                   card.totalGlobalMem >> 20, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10,
                   cudnn / 10000, cudnn % 10000 / 100);
    return SLICEFILL_OK;
}

/* A thread starts on card 0, so only one that the host program has moved needs any change. */
static int enter(void) {
    int before = 0;
    if (cudaGetDevice(&before) == cudaSuccess && before)
        cudaSetDevice(0);
    return before;
}

static void leave(int before) {
    if (before)
        cudaSetDevice(before);
}

static slicefill_status stream_create(sf_stream **created, slicefill_error *error) {
    sf_stream *stream = *created = calloc(1, sizeof *stream);
    if (!stream)
        return SF_NO_MEMORY(error);
    SF_TRY(CUDA(cudaStreamCreateWithFlags, &stream->cuda, cudaStreamNonBlocking));
    SF_TRY(CUDNN(cudnnCreate, &stream->cudnn));
    return CUDNN(cudnnSetStream, stream->cudnn, stream->cuda);
}

static void stream_free(sf_stream *stream) {
    if (stream->cublas)
        cublasDestroy(stream->cublas);
    if (stream->cudnn)
        cudnnDestroy(stream->cudnn);
    if (stream->cuda)
        cudaStreamDestroy(stream->cuda);
    free(stream);
}

static slicefill_status wait_for(sf_stream *stream, slicefill_error *error) {
    return CUDA(cudaStreamSynchronize, stream->cuda);
}

static slicefill_status allocate(sf_stream *stream, sf_memory_kind kind, size_t bytes,
                                 void **memory, slicefill_error *error) {
    void *found = NULL;
    SF_TRY(kind == SF_PINNED ? CUDA(cudaMallocHost, &found, bytes)
                             : CUDA(cudaMalloc, &found, bytes));
    *memory = found;
    return kind == SF_PINNED ? SLICEFILL_OK : CUDA(cudaMemsetAsync, found, 0, bytes, stream->cuda);
}

static void release(sf_memory_kind kind, void *memory) {
    if (kind == SF_PINNED)
        cudaFreeHost(memory);
    else
        cudaFree(memory);
}

static slicefill_status copy(sf_stream *stream, sf_memory_kind to_kind, void *to, const void *from,
                             size_t bytes, slicefill_error *error) {
    return CUDA(cudaMemcpyAsync, to, from, bytes,
                to_kind == SF_ON_CARD ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
                stream->cuda);
}

static slicefill_status launch(sf_stream *stream, const sf_launch *kernel, slicefill_error *error) {
    return CUDA(sf_launch_kernel, stream->cuda, kernel);
}

/* cuBLAS's matrices are column-major, so to it each of ours is turned, and right comes first. */
static slicefill_status multiply(sf_stream *stream, const sf_product *product,
                                 slicefill_error *error) {
    if (!stream->cublas) { /* only attention needs it */
        SF_TRY(CUBLAS(cublasCreate, &stream->cublas));
        SF_TRY(CUBLAS(cublasSetStream, stream->cublas, stream->cuda));
    }
    const float zero = 0;
    const sf_matrices *a = &product->right, *b = &product->left, *c = &product->result;
    return CUBLAS(cublasGemmStridedBatchedEx, stream->cublas,
                  product->right_is_turned ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N,
                  product->columns, product->rows, product->terms, &product->scale, a->values,
                  CUDA_R_16F, a->row_step, (long long)a->matrix_step, b->values, CUDA_R_16F,
                  b->row_step, (long long)b->matrix_step, &zero, c->values, CUDA_R_16F, c->row_step,
                  (long long)c->matrix_step, product->count, CUBLAS_COMPUTE_32F,
                  CUBLAS_GEMM_DEFAULT);
}

SLICEFILL_API const sf_driver SF_DRIVER = {
    .name = "cuda",
    .find_card = find_card,
    .enter = enter,
    .leave = leave,
    .stream_create = stream_create,
    .stream_free = stream_free,
    .wait = wait_for,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .launch = launch,
    .multiply = multiply,
    .plan_create = sf_plan_create,
    .plan_free = sf_plan_free,
    .convolve = sf_convolve,
};

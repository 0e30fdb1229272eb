#ifndef SF_LAUNCH_KERNEL_H
#define SF_LAUNCH_KERNEL_H

#include "device/launch.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C"
#endif
    cudaError_t
    sf_launch_kernel(cudaStream_t stream, const sf_launch *launch);

#endif

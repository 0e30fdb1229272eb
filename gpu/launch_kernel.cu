/* One thread for each element of the kernels in core/src/device/kernels.h. */
#include "launch_kernel.h"

#include "device/kernels.h"

enum { BLOCK = 128 };

template <sf_kernel kernel>
static __global__ void __launch_bounds__(BLOCK)
    run(const __grid_constant__ sf_launch launch, unsigned count) {
    const unsigned element = blockIdx.x * BLOCK + threadIdx.x;
    if (element < count)
        sf_kernel_element(kernel, &launch, element);
}

cudaError_t sf_launch_kernel(cudaStream_t stream, const sf_launch *launch) {
    const auto function = launch->kernel == SF_KERNEL_INPUT     ? run<SF_KERNEL_INPUT>
                          : launch->kernel == SF_KERNEL_LAYER   ? run<SF_KERNEL_LAYER>
                          : launch->kernel == SF_KERNEL_GUTTERS ? run<SF_KERNEL_GUTTERS>
                                                                : run<SF_KERNEL_OUTPUT>;
    unsigned count = sf_launch_elements(launch);
    void *arguments[] = {const_cast<sf_launch *>(launch), &count};
    /* Unlike <<< >>>, this returns its own error and never an earlier one. */
    return cudaLaunchKernel(function, (count + BLOCK - 1) / BLOCK, BLOCK, arguments, 0, stream);
}

/* Runs the kernels of core/src/device/kernels.h. */
#include "launch_kernel.h"

#include "device/kernels.h"

template <sf_kernel kernel>
static __global__ void __launch_bounds__(SF_BLOCK) run(const __grid_constant__ sf_launch launch) {
    extern __shared__ float4 shared[];
    const int phases = sf_kernel_grid(kernel, &launch).phases;
#pragma unroll
    for (int phase = 0; phase < phases; phase++) {
        if (phase)
            __syncthreads();
        sf_kernel_step(kernel, &launch, {(int)blockIdx.x, (int)threadIdx.x, phase, shared});
    }
}

template <int candidate = 0> static auto function_for(sf_kernel kernel) -> void (*)(sf_launch) {
    if constexpr (candidate + 1 < SF_KERNEL_COUNT)
        if (kernel != candidate)
            return function_for<candidate + 1>(kernel);
    return run<sf_kernel(candidate)>;
}

cudaError_t sf_launch_kernel(cudaStream_t stream, const sf_launch *launch) {
    const sf_grid grid = sf_kernel_grid(launch->kernel, launch);
    void *arguments[] = {const_cast<sf_launch *>(launch)};
    /* Unlike <<< >>>, this returns its own error and never an earlier one. */
    return cudaLaunchKernel(function_for(launch->kernel), grid.blocks, SF_BLOCK, arguments,
                            grid.shared_bytes, stream);
}

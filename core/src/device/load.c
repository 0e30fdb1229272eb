#include "device/load.h"

#include "base/status.h"
#include "model_path.h"

#ifdef __linux__
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define QUOTED(name) #name
#define NAME_OF(macro) QUOTED(macro)

static slicefill_status load(const char *path, const sf_driver **driver, slicefill_error *error) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        const char *cause = dlerror();
        return SF_FAIL(error, SLICEFILL_FAILED, "%s (%s)",
                       strstr(cause, "libcudnn")    ? "no cuDNN 9"
                       : strstr(cause, "libcublas") ? "no cuBLAS"
                                                    : "the GPU library does not load",
                       cause);
    }
    *driver = dlsym(library, NAME_OF(SF_DRIVER));
    if (!*driver)
        return SF_FAIL(error, SLICEFILL_FAILED, "%s is not this release's GPU library", path);
    return SLICEFILL_OK;
}

slicefill_status sf_driver_load(const sf_driver **driver, slicefill_error *error) {
    const char *named = getenv("SLICEFILL_GPU_LIBRARY");
    if (named && *named)
        return load(named, driver, error);
    char *path = sf_path_beside_library("libslicefill-cuda.so");
    if (!path)
        return SF_NO_MEMORY(error);
    slicefill_status status;
    if (access(path, F_OK) != 0)
        status = SF_FAIL(error, SLICEFILL_NO_DEVICE, "this slicefill was built without CUDA");
    else if (!dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL)) /* spares loading cuDNN in vain */
        status = SF_FAIL(error, SLICEFILL_NO_DEVICE, "no NVIDIA driver (%s)", dlerror());
    else
        status = load(path, driver, error);
    free(path);
    return status;
}
#else
slicefill_status sf_driver_load(const sf_driver **driver, slicefill_error *error) {
    (void)driver;
    return SF_FAIL(error, SLICEFILL_NO_DEVICE, "slicefill uses CUDA only on Linux");
}
#endif

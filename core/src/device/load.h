#ifndef SF_LOAD_H
#define SF_LOAD_H

#include "device/driver.h"

/* Loads the GPU library that is beside this one, or that SLICEFILL_GPU_LIBRARY names. It stays
 * loaded. Fails with SLICEFILL_NO_DEVICE if there is no such library or no NVIDIA driver, which is
 * usual, and with another status if something is amiss. */
slicefill_status sf_driver_load(const sf_driver **driver, slicefill_error *error);

#endif

#ifndef SF_CONTEXT_H
#define SF_CONTEXT_H

#include "methods/method.h"

sf_team sf_context_team(slicefill_context *context);

/* The method's network, from `path` or else the shipped model. The context owns it. */
slicefill_status sf_context_network(slicefill_context *context, const sf_method *method,
                                    const char *path, sf_network **network, slicefill_error *error);

slicefill_status sf_device_check(const char *device, slicefill_error *error);

#endif

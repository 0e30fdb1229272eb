#ifndef SF_CONTEXT_H
#define SF_CONTEXT_H

#include "device/gpu.h"
#include "methods/method.h"

sf_team sf_context_team(slicefill_context *context);
sf_gpu *sf_context_gpu(slicefill_context *context);

/* Takes over a tree's report, or NULL, in place of the last one, and returns it. */
const char *sf_context_keep_report(slicefill_context *context, char *report);

/* The method's network, from `path` or else the shipped model. The context owns it. */
slicefill_status sf_context_network(slicefill_context *context, const sf_method *method,
                                    const char *path, sf_network **network, slicefill_error *error);

/* Likewise, one of the graphs in a method's model. Both names must outlast the context. */
slicefill_status sf_context_graph(slicefill_context *context, const char *method, int features,
                                  const char *graph, sf_precision precision, const char *path,
                                  sf_network **network, slicefill_error *error);

/* The network that the method was given last, on the context's started GPU. */
slicefill_status sf_context_card_model(slicefill_context *context, const sf_method *method,
                                       sf_card_model **model, slicefill_error *error);

#endif

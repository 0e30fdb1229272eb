/* The client's side of ITK-SNAP's distributed segmentation service (DSS) protocol. */
#ifndef ROUTES_H
#define ROUTES_H

#include "itk_snap/exchange.h"

/* A service's `patterns`. */
GPtrArray *routes_compile(void);

/* Once the headers are in: finds the request's route, or replies with a refusal. */
void route_find(exchange *call, const char *method, const char *path);

bool route_takes_file(const exchange *call);

/* Once the body is in. */
void route_answer(exchange *call);

#endif

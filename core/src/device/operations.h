/* Starts one layer on the card, as products and kernels. */
#ifndef SF_OPERATIONS_H
#define SF_OPERATIONS_H

#include "device/lane.h"

/* Needs only the layer and its sizes. Leaves `*plan` alone if the layer needs none. */
slicefill_status sf_operation_plan(const sf_lane *lane, const sf_launch *layer, sf_conv_plan **plan,
                                   size_t *workspace_bytes, slicefill_error *error);

slicefill_status sf_operation_start(const sf_lane *lane, sf_conv_plan *plan, const sf_launch *layer,
                                    slicefill_error *error);

#endif

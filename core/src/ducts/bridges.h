/* Joins the pieces of a tree along the faint traces that the network left between them. */
#ifndef SF_BRIDGES_H
#define SF_BRIDGES_H

#include "ducts/solid.h"

/* A voxel for sf_bridges_build, from how far its logit is below the threshold: 1 if it is not
 * below, 0 if no bridge may pass, and otherwise higher the more doubtful it is. */
uint8_t sf_bridge_grade(float shortfall);

/* Leaves 1 in the pieces and in the cheapest paths that join them, and 0 elsewhere. */
slicefill_status sf_bridges_build(sf_team team, const sf_solid *graded, bool *built_any,
                                  slicefill_error *error);

#endif

/* Looks for the liver with the 3D network that slicefill_train/ducts/liver_network.py defines. */
#ifndef SF_LIVER_SEARCH_H
#define SF_LIVER_SEARCH_H

#include "ducts/denser.h"
#include "ducts/solid.h"

typedef struct {
    double share; /* the volume on which the scan's mirror images disagree, over the liver's */
    int at[3];    /* a voxel of the scan where they do so most */
} sf_liver_doubt;

/* Sets its voxels in a solid that covers the scan; none, if there is no liver to be seen. */
slicefill_status sf_liver_find(sf_denser *call, double ends_at, const sf_solid *liver,
                               sf_liver_doubt *doubt, slicefill_error *error);

#endif

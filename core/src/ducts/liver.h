/* The liver, on the scan's grid. The caller frees a solid's voxels, whether or not these succeed.
 */
#ifndef SF_LIVER_H
#define SF_LIVER_H

#include "ducts/denser.h"
#include "ducts/solid.h"

typedef struct {
    float median; /* nominal HU, to a quarter of one */
    float noise;  /* their standard deviation */
} sf_tissue;

/* Both need a liver that is not empty. */
slicefill_status sf_liver_tissue(const sf_denser *call, const sf_solid *liver, sf_tissue *tissue,
                                 slicefill_error *error);

/* With the hollows that a ball of radius `closing` cannot enter, the holes that masks leave for
 * vessels, and a `margin`; both in mm. */
slicefill_status sf_liver_widen(sf_team team, const sf_solid *liver, float closing, float margin,
                                sf_solid *wide, slicefill_error *error);

#endif

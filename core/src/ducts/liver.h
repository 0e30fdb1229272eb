/* The liver, on the scan's grid. The caller frees a solid's voxels, whether or not these succeed.
 */
#ifndef SF_LIVER_H
#define SF_LIVER_H

#include "ducts/denser.h"
#include "ducts/solid.h"

/* Sets its voxels in a solid that covers the scan; none, if there is no liver to be seen. */
slicefill_status sf_liver_find(sf_denser *call, double ends_at, const sf_solid *liver,
                               slicefill_error *error);

/* The next two need a liver that is not empty. In nominal HU, to a quarter of one. */
slicefill_status sf_liver_median(const sf_denser *call, const sf_solid *liver, float *median,
                                 slicefill_error *error);

/* With the hollows that a ball of radius `closing` cannot enter, the holes that masks leave for
 * vessels, and a `margin`; both in mm. */
slicefill_status sf_liver_widen(sf_team team, const sf_solid *liver, float closing, float margin,
                                sf_solid *wide, slicefill_error *error);

#endif

/* The resolution at which the network sees a cluster. */
#ifndef SF_DEEP_SCALE_H
#define SF_DEEP_SCALE_H

#include "methods/method.h"

/* The side of a window's pixel, in the job's unit, for the parts of its two contours in `box`. */
float sf_window_scale(const sf_job *job, sf_box box);

#endif

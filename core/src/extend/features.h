/* What the network is shown at each step beyond a tip. Any change needs a new
 * SF_TIP_FEATURES_VERSION. */
#ifndef SF_EXTEND_FEATURES_H
#define SF_EXTEND_FEATURES_H

#include "methods/deep/planes.h"
#include "methods/deep/tones.h"
#include "plan/tips.h"

enum {
    SF_TIP_FEATURES_VERSION = 1,
    SF_TIP_PLANES = 10,
    SF_TIP_FEATURES = SF_TIP_PLANES + 18, /* the rest are constant over the window */
};

/* What all the steps from one tip share. Planes cover `padded`. */
typedef struct {
    const sf_job *job;
    const sf_contour *end, *inner; /* the last contour, and the one before it or else the same */
    int way, stride;               /* a step is way * stride slices */
    sf_window window, padded;
    float *distances;               /* to the last contour's outline, in pixels */
    float *contours[2], *images[2]; /* of `end` and `inner`; no images without a scan */
    float depth;                    /* of the last contour's deepest pixel */
    float contrast;                 /* between its inside and its surroundings, as evidence */
    sf_tones tones;
} sf_tip_scene;

/* Around the last contour, with room for it to move and grow. */
sf_window sf_tip_window(const sf_job *job);

sf_tip_scene sf_tip_scene_create(const sf_job *job, sf_window window);

/* Slices from the last contour to that of a step, which counts from 1; 0 past the reach. */
int sf_tip_distance(const sf_tip_scene *scene, int step);

/* Sets the first SF_TIP_FEATURES of each pixel's `channels`. */
void sf_tip_features(const sf_tip_scene *scene, int step, int channels, float *values);

#endif

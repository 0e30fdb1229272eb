/* The network's input for one hidden slice. Any change here needs a new SF_FEATURES_VERSION. */
#ifndef SF_DEEP_FEATURES_H
#define SF_DEEP_FEATURES_H

#include "device/batch.h"
#include "methods/deep/tones.h"
#include "methods/deep/windows.h"

#define SF_FEATURES_VERSION 1

/* What all the hidden slices of a window share. Planes cover `padded`. */
typedef struct {
    const sf_job *job;
    sf_window window, padded;
    sf_morph *morphs;
    int morph_count;
    float *contours[2], *outer_contours[2], *images[2]; /* low, high */
    float sizes[2], growths[2];
    sf_tones tones;
} sf_scene;

typedef struct {
    const sf_scene *scene;
    const float *planes[SF_PLANE_COUNT];
    const float *images[3]; /* of the slice before, itself, and the one after */
    float constants[SF_FEATURE_COUNT - SF_PLANE_COUNT];
    sf_field prior; /* on the padded window, voxel by voxel */
} sf_features;

sf_scene sf_scene_create(const sf_clusters *clusters, int index);
sf_features sf_features_create(const sf_scene *scene, int slice);

/* Only what the card cannot make, for sf_features_request. `before` is NULL, or is this for the
 * slice before, whose images are then shared. */
sf_features sf_features_for_card(const sf_scene *scene, int slice, const sf_features *before);

/* The same slice, with the far side taken as the near one. */
sf_features sf_features_mirrored(const sf_features *features);

/* Part of the window, in its own pixels from 0, as the network takes it. */
sf_tensor sf_features_tensor(const sf_features *features, sf_box part);

/* The same part, as the card takes it. */
sf_request sf_features_request(const sf_features *features, sf_box part);

#endif

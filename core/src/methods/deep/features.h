/* The network's input for one hidden slice. Any change here needs a new SF_FEATURES_VERSION. */
#ifndef SF_DEEP_FEATURES_H
#define SF_DEEP_FEATURES_H

#include "methods/deep/tones.h"
#include "methods/deep/windows.h"

#define SF_FEATURES_VERSION 1

/* "Near" is the side of the gap that the slice is nearer to, so both halves look alike. */
enum {
    SF_PRIOR, /* `smooth`'s answer; like every distance, negative inside */
    SF_NEAR_CONTOUR,
    SF_FAR_CONTOUR,
    SF_NEAR_OUTER_CONTOUR, /* the next drawn slice outwards; without one, the gap's own again */
    SF_FAR_OUTER_CONTOUR,
    SF_IMAGE, /* this and the rest of the planes are 0 without an image */
    SF_IMAGE_NEARER,
    SF_IMAGE_FARTHER,
    SF_NEAR_IMAGE,
    SF_FAR_IMAGE,
    SF_EVIDENCE,
    SF_CARRIED_NEAR,
    SF_CARRIED_FAR,
    SF_CARRIED_BOTH,
    SF_PLANE_COUNT,
    SF_POSITION = SF_PLANE_COUNT, /* this and the rest are constant over the window */
    SF_GAP_SLICES,
    SF_GAP_LENGTH,
    SF_SCALE,
    SF_NO_NEAR_OUTER,
    SF_NO_FAR_OUTER,
    SF_NEAR_SIZE, /* whole contours are often wider than the network can see */
    SF_FAR_SIZE,
    SF_NEAR_GROWTH, /* of the size, from the outer contour towards the gap */
    SF_FAR_GROWTH,
    SF_FEATURE_COUNT
};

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
    float constants[SF_FEATURE_COUNT - SF_PLANE_COUNT];
    sf_field prior; /* on the padded window, voxel by voxel */
} sf_features;

sf_scene sf_scene_create(const sf_clusters *clusters, int index);
sf_features sf_features_create(const sf_scene *scene, int slice);

/* The same slice, with the far side taken as the near one. */
sf_features sf_features_mirrored(const sf_features *features);

/* Part of the window, in its own pixels from 0, as the network takes it. */
sf_tensor sf_features_tensor(const sf_features *features, sf_box part);

#endif

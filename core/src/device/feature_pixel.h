/* `deep`'s features of one pixel. The CPU applies these steps to whole planes, and the card to
 * strips (device/kernels/features.h). */
#ifndef SF_FEATURE_PIXEL_H
#define SF_FEATURE_PIXEL_H

#include "base/shared.h"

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

/* ---- Tones (tones.h) ---- */

#define SF_TONE_LIMIT 4.0f /* of a normalised intensity */

enum { SF_TONE_BINS = 33 };

typedef struct {
    float centre, spread;
    bool blank;                   /* the image shows nothing around the contours */
    float evidence[SF_TONE_BINS]; /* log ratio of inside to outside, by normalised intensity */
} sf_tones;

SF_SHARED float sf_tone(float value, float centre, float scale) {
    float x = sf_clampf((value - centre) * scale, -1e3f, 1e3f);
    x = fabsf(value) < INFINITY ? x : 0;
    const float squashed = x / sqrtf(sqrtf(1 + x * x)); /* linear near 0, a square root far out */
    return squashed / sqrtf(1 + squashed * squashed / (SF_TONE_LIMIT * SF_TONE_LIMIT));
}

SF_SHARED float sf_tone_bin(float normalised) {
    return sf_clampf((normalised / SF_TONE_LIMIT + 1) * (SF_TONE_BINS - 1) / 2, 0,
                     SF_TONE_BINS - 1.001f);
}

SF_SHARED float sf_evidence_feature(const sf_tones *tones, float normalised) {
    const float position = sf_tone_bin(normalised);
    const int bin = (int)position;
    return 0.5f * (tones->evidence[bin] +
                   (position - (float)bin) * (tones->evidence[bin + 1] - tones->evidence[bin]));
}

/* ---- Carrying (carry.h) ---- */

enum {
    SF_CARRY_BORDER = 9, /* pixels at a plane's edges that get no answer */
    SF_CARRY_CANDIDATES = 9 * 9,
    SF_CARRY_PATCH = 5
};

typedef struct {
    int du, dv;
    float nearness; /* 0 if it is too far to vote */
} sf_carry_step;

/* -6, -4, -2, -1, 0, 1, 2, 4, 6 for -4 to 4. */
SF_SHARED int sf_carry_offset(int rank) {
    return rank > 2 ? 2 * rank - 2 : rank < -2 ? 2 * rank + 2 : rank;
}

SF_SHARED sf_carry_step sf_carry_step_at(int candidate) {
    const int du = sf_carry_offset(candidate % 9 - 4), dv = sf_carry_offset(candidate / 9 - 4);
    const int squared = du * du + dv * dv, farthest_squared = 40;
    const sf_carry_step step = {du, dv,
                                squared <= farthest_squared ? 1 / (1 + (float)squared / 16) : 0};
    return step;
}

SF_SHARED float sf_carry_difference(float hidden, float drawn) {
    return (hidden - drawn) * (hidden - drawn);
}

SF_SHARED float sf_carry_blur(const float *middle, int stride) {
    return 4 * middle[0] + 2 * (middle[-stride] + middle[stride]) +
           (middle[-2 * stride] + middle[2 * stride]);
}

SF_SHARED float sf_carry_value(float contour) {
    return sf_clampf(contour, -1, 1);
}

SF_SHARED void sf_carry_vote(float blurred, float nearness, float value, float *votes,
                             float *weights) {
    const float noise = 0.01f; /* keeps perfect matches finite */
    const float misfit = 0.01f * blurred + noise, weight = nearness / (misfit * misfit * misfit);
    *votes += weight * value;
    *weights += weight;
}

/* ---- What the card is given ---- */

enum { SF_GIVEN_PLANES = SF_EVIDENCE }; /* the rest are derived from these */

typedef struct {
    int width;  /* of the planes */
    int corner; /* the index in them of the input's first pixel */
    bool has_image;
    bool raw[SF_GIVEN_PLANES]; /* not yet normalised */
    sf_tones tones;
    float constants[SF_FEATURE_COUNT - SF_PLANE_COUNT];
} sf_feature_recipe;

#endif

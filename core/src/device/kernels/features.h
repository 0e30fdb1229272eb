/* Makes `deep`'s input. A thread takes a strip of pixels, one above the other, because their
 * patches overlap and carrying is nearly all of the work. */
#ifndef SF_KERNELS_FEATURES_H
#define SF_KERNELS_FEATURES_H

#include "device/feature_pixel.h"
#include "device/kernels/values.h"

enum { SF_PATCH_REACH = SF_CARRY_PATCH / 2, SF_STRIP_SEES = SF_STRIP + 2 * SF_PATCH_REACH };

typedef struct {
    float around[SF_CARRY_PATCH][SF_STRIP_SEES]; /* the hidden slice, by columns */
    float votes[2][SF_STRIP], weights[2][SF_STRIP];
} sf_strip;

/* `drawn` and `values` point at the candidate for the strip's first pixel. */
SF_SHARED void sf_strip_vote(sf_strip *strip, int side, const float *drawn, const float *values,
                             int width, float nearness) {
    float columns[SF_STRIP][SF_CARRY_PATCH];
    SF_UNROLLED
    for (int u = 0; u < SF_CARRY_PATCH; u++) {
        float squares[SF_STRIP_SEES];
        SF_UNROLLED
        for (int v = 0; v < SF_STRIP_SEES; v++)
            squares[v] = sf_carry_difference(
                strip->around[u][v], (drawn + (v - SF_PATCH_REACH) * width)[u - SF_PATCH_REACH]);
        SF_UNROLLED
        for (int v = 0; v < SF_STRIP; v++)
            columns[v][u] = sf_carry_blur(squares + SF_PATCH_REACH + v, 1);
    }
    SF_UNROLLED
    for (int v = 0; v < SF_STRIP; v++)
        sf_carry_vote(sf_carry_blur(columns[v] + SF_PATCH_REACH, 1), nearness,
                      sf_carry_value(values[v * width]), &strip->votes[side][v],
                      &strip->weights[side][v]);
}

/* `at` is the index in the planes of the strip's first pixel. */
SF_SHARED void sf_strip_carry(const sf_feature_recipe *recipe, const float *const *planes, int at,
                              sf_strip *strip) {
    const int width = recipe->width;
    const float centre = recipe->tones.centre, scale = 1 / recipe->tones.spread;
    const float *corner = planes[SF_IMAGE] + at - SF_PATCH_REACH * (width + 1);
    SF_UNROLLED
    for (int i = 0; i < SF_CARRY_PATCH * SF_STRIP_SEES; i++) {
        const int u = i % SF_CARRY_PATCH, v = i / SF_CARRY_PATCH;
        strip->around[u][v] = sf_tone(corner[v * width + u], centre, scale);
    }
    for (int candidate = 0; candidate < SF_CARRY_CANDIDATES; candidate++) {
        const sf_carry_step step = sf_carry_step_at(candidate);
        const int from = at + step.dv * width + step.du;
        if (step.nearness == 0)
            continue;
        SF_UNROLLED
        for (int side = 0; side < 2; side++)
            sf_strip_vote(strip, side, planes[SF_NEAR_IMAGE + side] + from,
                          planes[SF_NEAR_CONTOUR + side] + from, width, step.nearness);
    }
}

/* Of the strip's pixel `v`. Without an image, the image planes may be NULL. */
SF_SHARED void sf_strip_features(const sf_feature_recipe *recipe, const float *const *planes,
                                 int at, const sf_strip *strip, int v,
                                 float features[SF_FEATURE_COUNT]) {
    at += v * recipe->width;
    SF_UNROLLED
    for (int i = 0; i < SF_FEATURE_COUNT; i++)
        features[i] = i < SF_IMAGE         ? planes[i][at]
                      : i < SF_PLANE_COUNT ? 0
                                           : recipe->constants[i - SF_PLANE_COUNT];
    if (!recipe->has_image)
        return;
    const float centre = recipe->tones.centre, scale = 1 / recipe->tones.spread;
    SF_UNROLLED
    for (int i = SF_IMAGE; i < SF_GIVEN_PLANES; i++)
        features[i] = recipe->raw[i] ? sf_tone(planes[i][at], centre, scale) : planes[i][at];
    features[SF_EVIDENCE] = sf_evidence_feature(&recipe->tones, features[SF_IMAGE]);
    SF_UNROLLED
    for (int side = 0; side < 2; side++)
        features[SF_CARRIED_NEAR + side] = strip->votes[side][v] / strip->weights[side][v];
    features[SF_CARRIED_BOTH] =
        (strip->votes[0][v] + strip->votes[1][v]) / (strip->weights[0][v] + strip->weights[1][v]);
}

SF_SHARED void sf_features_element(const sf_launch *launch, int element) {
    const sf_card_tensor *output = &launch->output;
    const int height = output->size[1], row_groups = output->size[2] * output->groups;
    const sf_card_tensor strips = {
        output->count, {1, sf_tiles_along(height, SF_STRIP), output->size[2]}, 0, 0, NULL};
    sf_position first = sf_position_of(&strips, element);
    const int own = first.y * SF_STRIP; /* the last strip of a stack may overlap the one above */
    first.y = own + SF_STRIP <= height ? own : height - SF_STRIP;
    sf_channel_group *to = sf_groups_at(output, first.item, 0, first.y, first.x);
    const int owner = sf_owner_of(launch, first);
    if (owner < 0) {
        for (int v = 0; v < SF_STRIP; v++)
            sf_clear_pixel(output, to + v * row_groups);
        return;
    }
    const sf_placement *placed = (const sf_placement *)launch->upload + owner;
    const sf_feature_recipe *recipe =
        (const sf_feature_recipe *)(launch->upload + placed->sources[0]);
    const float *planes[SF_GIVEN_PLANES];
    SF_UNROLLED
    for (int plane = 0; plane < SF_GIVEN_PLANES; plane++)
        planes[plane] = (const float *)(launch->upload + placed->sources[1 + plane]);
    const int at = recipe->corner + (first.y - placed->y) * recipe->width + first.x - placed->x;
    sf_strip strip = {{{0}}, {{0}}, {{0}}};
    if (recipe->has_image)
        sf_strip_carry(recipe, planes, at, &strip);
    SF_UNROLLED
    for (int v = 0; v < SF_STRIP; v++) {
        if (first.y + v < own)
            continue;
        float features[SF_FEATURE_COUNT];
        sf_strip_features(recipe, planes, at, &strip, v, features);
        SF_UNROLLED
        for (int i = 0; i < SF_FEATURE_COUNT; i += SF_GROUP)
            sf_store_group(to + v * row_groups + i / SF_GROUP, features + i, SF_FEATURE_COUNT - i);
    }
}

#endif

/* What a network's scores, which are minus its logits, say about its own errors. */
#ifndef SF_LOGITS_H
#define SF_LOGITS_H

#include "network/elements.h"
#include "shapes/plane.h"

/* In pixels. Their ratio is the expected 1 - Dice. */
typedef struct {
    double wrong;
    double sizes; /* of the filled contour and the true one together */
} sf_doubt;

static inline float sf_chance_of_error(float score) {
    const float certain = 8;
    return fabsf(score) < certain ? sf_sigmoid(-fabsf(score)) : 0;
}

/* Adds the scores within `box`, which they must cover. */
void sf_doubt_count(sf_doubt *doubt, sf_field scores, sf_box box);

#endif

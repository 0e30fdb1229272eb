/* What a network's scores, which are minus its logits, say about its own errors. */
#ifndef SF_LOGITS_H
#define SF_LOGITS_H

#include "shapes/plane.h"

/* In pixels. Their ratio is the expected 1 - Dice. */
typedef struct {
    double wrong;
    double sizes; /* of the filled contour and the true one together */
} sf_doubt;

static inline float sf_chance_of_error(float score) {
    const float certain = 8;
    /* The odds are exp(|score|), by a series that vectorises and is good to 1 in 10^4. */
    const float x = sf_minf(fabsf(score), certain) / 16;
    float odds =
        1 + x * (1 + x * (1 / 2.f +
                          x * (1 / 6.f + x * (1 / 24.f + x * (1 / 120.f + x * (1 / 720.f))))));
    for (int doubling = 0; doubling < 4; doubling++)
        odds *= odds;
    return fabsf(score) < certain ? 1 / (1 + odds) : 0;
}

/* Adds the scores within `box`, which they must cover. */
void sf_doubt_count(sf_doubt *doubt, sf_field scores, sf_box box);

#endif

/* What the networks make of each voxel of the denser grid, before anything is decided. */
#ifndef SF_EVIDENCE_H
#define SF_EVIDENCE_H

#include "ducts/denser.h"
#include "ducts/solid.h"

/* Each voxel is a value in a byte. */
typedef struct {
    sf_solid scan;           /* sf_contrast_level */
    sf_solid ducts, vessels; /* logits */
} sf_evidence;

enum { SF_LEVELS_PER_UNIT = 16, SF_ZERO_LEVEL = 128 };

static inline uint8_t sf_level_of(float value) {
    return (uint8_t)sf_clampf(value * SF_LEVELS_PER_UNIT + SF_ZERO_LEVEL, 0, UINT8_MAX);
}

static inline float sf_value_of(uint8_t level) {
    return ((float)level + 0.5f - SF_ZERO_LEVEL) / SF_LEVELS_PER_UNIT;
}

/* HU from the liver's median, squashed so that soft tissue gets most of the levels. */
static inline uint8_t sf_contrast_level(float contrast) {
    return sf_level_of(8 * contrast / (80 + fabsf(contrast)));
}

/* Covers the box of `wanted`, which is on the scan's grid. `median` is the liver's, in HU. Free the
 * evidence whether or not this succeeds. */
slicefill_status sf_evidence_gather(sf_denser *call, const sf_solid *wanted, float median,
                                    bool for_ducts, sf_evidence *evidence, slicefill_error *error);

void sf_evidence_free(sf_evidence *evidence);

#endif

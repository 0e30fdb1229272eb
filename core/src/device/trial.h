/* Compares the card with the plain C back end, on made-up weights and inputs. */
#ifndef SF_TRIAL_H
#define SF_TRIAL_H

#include "device/runner.h"

/* Half precision alone gives a deviation of about a tenth of this. */
#define SF_TRIAL_TOLERANCE 0.01

typedef struct {
    const int (*sizes)[3]; /* of each input: z, y, x */
    size_t count;
    float spread; /* inputs lie within plus or minus this */
} sf_trial_inputs;

/* A plain network with made-up weights. In `layers`, an addend, kernel, stride or scale of 0 means
 * none, and channels of 0 mean those of the inputs together. */
slicefill_status sf_trial_network(const sf_layer *layers, int count, sf_network **network,
                                  slicefill_error *error);

/* Sets `*deviation` to that of the worst input. */
slicefill_status sf_trial_run(sf_lane *lanes, sf_network *network, sf_trial_inputs inputs,
                              double *deviation, slicefill_error *error);

/* The known-answer checks: every operation, on a sheet or on a 3D stack. */
slicefill_status sf_trial_2d(sf_lane *lanes, slicefill_error *error);
slicefill_status sf_trial_3d(sf_lane *lanes, slicefill_error *error);

#endif

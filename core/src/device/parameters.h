/* Weights and biases as the card holds them.
 *
 * Tensor cores work on tiles of many channels, most of which a narrow convolution would leave idle.
 * So it is folded: a few neighbouring pixels of a row count as one with all of their channels,
 * which moves no value, and the weights are repeated to match. */
#ifndef SF_PARAMETERS_H
#define SF_PARAMETERS_H

#include "device/launch.h"

#define SF_UNFOLDED ((sf_fold){1, 1})

/* Where a layer's are, in groups. */
typedef struct {
    size_t bias, weights;
    size_t folded_weights; /* serve only widths that `fold` divides */
    sf_fold fold;
} sf_parameter_places;

/* Sets `places[1...]`, and returns the groups that all of them take. */
size_t sf_parameters_place(const sf_graph *graph, sf_parameter_places *places);

void sf_parameters_write(const sf_graph *graph, const sf_parameter_places *places,
                         sf_channel_group *zeroed);

/* The same convolution with wider pixels, as its `fold` says. */
sf_launch sf_folded(const sf_launch *conv);

#endif

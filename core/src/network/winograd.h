/* Winograd's minimal filtering F(4x4, 3x3), after Lavin and Gray (2016). A tile of 4 x 4 outputs
 * takes 36 products in place of 144: the 6 x 6 inputs around it are transformed, each of those 36
 * points is multiplied by its own weights, and the products are transformed back. */
#ifndef SF_WINOGRAD_H
#define SF_WINOGRAD_H

#include "network/backend.h"

enum { SF_WINOGRAD_POINTS = 36 };

/* Whether a convolution that takes so many channels can be done this way. */
bool sf_winograd_suits(const sf_layer *layer, int channels);

/* Writes weights[taken][point][output channel]. `taken` is the kernel's depth times the channels.
 */
void sf_winograd_weights(const sf_layer *layer, int taken, float *weights);

size_t sf_winograd_tiles(const sf_tensor *output);

/* Writes rows[count][point][taken] for the tiles from `first` on. */
void sf_winograd_spread(const sf_step *step, size_t first, int count, float *rows);

/* Turns products[count][point][output channel] into those tiles, with bias, addend and ReLU. */
void sf_winograd_collect(const sf_step *step, size_t first, int count, const float *products);

#endif

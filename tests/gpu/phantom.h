/* A made-up CT with bent, lobed organs that are drawn on every few slices. */
#ifndef PHANTOM_H
#define PHANTOM_H

#include "slicefill.h"

#include <stdbool.h>

typedef struct {
    slicefill_volume labels, image;
    size_t voxels;
} phantom;

phantom phantom_create(int side, int slices, int organs, int every);

/* A liver with bright, winding vessels. The labels are its mask. */
phantom phantom_liver(int side, int slices);
void phantom_free(phantom *scan);

/* The lowest Dice of any label, counting only voxels that were not drawn. 0 if none is filled. */
double phantom_agreement(const phantom *scan, const uint8_t *a, const uint8_t *b);

/* Fills `output`, which has a byte for each voxel. */
slicefill_status phantom_fill(slicefill_context *context, const phantom *scan, const char *method,
                              const char *device, uint8_t *output, slicefill_error *error);

/* Writes the scan at twice its density, or else its tree. `output` has room for twice the voxels.
 */
slicefill_status phantom_denser(slicefill_context *context, const phantom *scan, bool tree,
                                const char *device, int16_t *output, slicefill_error *error);

#endif

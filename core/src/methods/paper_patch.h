/* The patches of Zhao, Duan and Yang, "Contour interpolation by deep learning approach". */
#ifndef SF_PAPER_PATCH_H
#define SF_PAPER_PATCH_H

#include "methods/method.h"

enum { SF_PATCH_SIDE = 128, SF_PATCH_PLANES = 8 };

typedef struct {
    sf_box square; /* what the network sees */
    sf_box own;    /* the part of that which it fills */
} sf_crop;

typedef struct {
    sf_crop crop;
    int slices[SF_PATCH_PLANES]; /* that each plane shows, in rising order */
    bool fills[SF_PATCH_PLANES]; /* not a drawn slice, nor one that another patch fills */
    sf_tensor input;             /* two channels: the image, and the drawn contours */
} sf_patch;

typedef slicefill_status sf_patch_user(const sf_job *job, const sf_patch *patch, void *user);

/* Calls `use` with each of the patches that cover a gap, until one call fails. */
slicefill_status sf_for_each_patch(const sf_job *job, sf_patch_user *use, void *user);

/* Linear, and averaging where it shrinks so that thin structures still show. */
float *sf_resize_square(sf_arena *arena, const float *values, int side, int resized);

#endif

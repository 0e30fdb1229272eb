/* Masks in 3D, and their morphology in mm. What lies outside a solid plays no part in it. */
#ifndef SF_SOLID_H
#define SF_SOLID_H

#include "base/parallel.h"
#include "shapes/plane.h"

/* A box on each of the slices first <= k < end. It may reach past the scan. */
typedef struct {
    sf_box box;
    int first, end;
    float spacing[3];
    uint8_t *voxels; /* 0 or 1, unless they are said to be labels or levels; free() them */
} sf_solid;

/* Gives the solid its voxels, all 0. */
slicefill_status sf_solid_allocate(sf_solid *solid, slicefill_error *error);

/* A view of one of its slices. */
static inline sf_mask sf_solid_slice(const sf_solid *solid, int slice) {
    return (sf_mask){solid->box,
                     solid->voxels + (size_t)(slice - solid->first) * sf_box_area(solid->box)};
}

static inline bool sf_solid_covers(const sf_solid *solid, int u, int v, int slice) {
    return slice >= solid->first && slice < solid->end && sf_box_holds(solid->box, u, v);
}

static inline size_t sf_solid_index(const sf_solid *solid, int u, int v, int slice) {
    return (size_t)(slice - solid->first) * sf_box_area(solid->box) +
           sf_box_index(solid->box, u, v);
}

/* 0 outside it. */
static inline uint8_t sf_solid_at(const sf_solid *solid, int u, int v, int slice) {
    return sf_solid_covers(solid, u, v, slice) ? solid->voxels[sf_solid_index(solid, u, v, slice)]
                                               : 0;
}

static inline double sf_solid_voxel_mm3(const sf_solid *solid) {
    return (double)solid->spacing[0] * solid->spacing[1] * solid->spacing[2];
}

double sf_solid_mm3(const sf_solid *solid);

/* The extent of its set voxels, with no voxels of its own. The box is empty if none is set. */
sf_solid sf_solid_extent(const sf_solid *solid);

/* Copies the voxels that both cover. */
void sf_solid_copy(const sf_solid *from, const sf_solid *to);

/* Sets the voxels that are neither 0 nor NaN in a volume, indexed (u, v, slice), of its size. */
slicefill_status sf_solid_read(sf_team team, const sf_solid *solid, const slicefill_volume *volume,
                               slicefill_error *error);

/* Sets all of a volume, indexed (u, v, slice), that covers the solid, to its labels. */
slicefill_status sf_solid_write(sf_team team, const sf_solid *solid, const slicefill_volume *volume,
                                slicefill_error *error);

/* By a ball of that radius, in time that does not depend on it. */
slicefill_status sf_solid_dilate(sf_team team, const sf_solid *solid, float radius,
                                 slicefill_error *error);
slicefill_status sf_solid_erode(sf_team team, const sf_solid *solid, float radius,
                                slicefill_error *error);

/* In each slice, those of at most `most_mm2`. */
slicefill_status sf_solid_fill_holes(sf_team team, const sf_solid *solid, double most_mm2,
                                     slicefill_error *error);

#endif

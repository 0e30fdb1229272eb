/* The voxels of one structure, made ready for marching cubes. */
#ifndef SOLID_H
#define SOLID_H

#include "support/voxels.h"

enum { SOLID_BRIDGE = 1, SOLID_LABELLED };

typedef struct {
    GBytes *bytes;
    slicefill_volume voxels; /* with a border of zeros */
    int first[3];            /* where voxel (0, 0, 0) lies among the labels' */
    int64_t labelled;        /* voxels */
} solid;

/* From an array of voxel_run that is not empty. They may overlap. */
bool solid_paint(solid *shape, const GArray *runs, GError **error);

/* Marching cubes would part voxels that touch only at
 * an edge or a corner, and so break thin branches. Bridges are added until no such pair is left,
 * inside or outside, which also makes the surface a manifold (Latecki's well-composed sets). */
void solid_bridge(solid *shape, const GArray *runs);

void solid_clear(solid *shape);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(solid, solid_clear)

/* Each point that marching cubes gives is the middle of a face between a full and an empty voxel.
 */
typedef struct {
    double share;       /* of the labelled voxels: those of a closed shell add up to its volume */
    float loss;         /* voxels that marching cubes cut off here, less those that bridges added */
    int axis, outwards; /* it faces along that axis, in the direction 1 or -1 */
    bool is_narrow;     /* its voxel is bare on two opposite sides beside this one */
    bool is_of_thread;  /* a side of a branch that is one voxel thick */
} voxel_face;

voxel_face solid_face_at(const solid *shape, const float point[3]);

#endif

/* A tree of ducts or of vessels, from the networks' evidence to its labels and its centreline. */
#ifndef SF_TREE_H
#define SF_TREE_H

#include "ducts/centreline.h"
#include "ducts/evidence.h"
#include "ducts/liver.h"

/* A connected part of a tree that is not open. */
typedef struct {
    int label;
    int node, point;        /* in its middle */
    bool is_complete;       /* no lumen passes it */
    float length, diameter; /* mm: its own along the duct, and the duct's beside it */
    float hounsfield;       /* its mean on the real slices */
} sf_obstruction;

typedef struct {
    /* Given. */
    const sf_denser *call;
    const sf_evidence *evidence;
    bool is_ducts;
    sf_tissue tissue;
    sf_solid liver;    /* with its holes filled; only for ducts */
    sf_solid searched; /* the widened liver, on the scan's grid */

    /* Found. All but the labels is in the arena. */
    sf_solid labels; /* with the evidence's extent */
    sf_centreline line;
    float *open_mm3, *open_mm; /* for each point: the lumen in its cell, and the length of that */
    sf_obstruction *obstructions;
    int obstruction_count;
    int64_t pieces;
} sf_tree;

/* Labels each voxel by its own evidence. Free the labels whether or not this succeeds. */
slicefill_status sf_tree_begin(sf_tree *tree, slicefill_error *error);

/* Does the rest. */
void sf_tree_build(sf_arena *arena, sf_tree *tree);

/* Of the open lumen about a point, in mm; 0 if the point is not in it. */
float sf_tree_diameter(const sf_tree *tree, int point);

/* The widest open lumen within reach of a point, towards the root if `way` is negative. */
float sf_tree_diameter_beside(const sf_tree *tree, int point, int way);

/* Of a pixel of a real slice, in HU from the liver's median. */
float sf_tree_contrast(const sf_tree *tree, sf_arena *arena, int u, int v, int real);

/* Whether the point is an end at which the tree leaves what was searched. */
bool sf_tree_is_cut(const sf_tree *tree, int point);

#endif

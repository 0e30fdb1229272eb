/* Joins the pieces of a tree along the faint traces that the network left between them. */
#ifndef SF_BRIDGES_H
#define SF_BRIDGES_H

#include "ducts/solid.h"

/* A voxel outside the tree, from how far its logit is below the threshold: 0 if no bridge may pass,
 * and otherwise a value above the labels, which is higher the more doubtful it is. */
uint8_t sf_bridge_grade(float shortfall);

/* Makes bridges of the cheapest graded paths between labelled pieces, and clears other grades.
 * Then clears the pieces that have less than `least_mm3` of open lumen. */
void sf_bridges_build(sf_arena *arena, const sf_solid *graded, double least_mm3);

#endif

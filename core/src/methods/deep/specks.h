/* Where the network is unsure, its scores cross zero in crumbs and pinholes that nobody would draw.
 */
#ifndef SF_DEEP_SPECKS_H
#define SF_DEEP_SPECKS_H

#include "shapes/plane.h"

/* Turns over the scores of regions and holes that are both faint and tiny beside the main one. */
void sf_specks_remove(sf_arena *arena, sf_field scores);

#endif

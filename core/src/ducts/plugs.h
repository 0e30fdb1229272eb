/* Gives shape to what may block a duct, before the real slices judge it. */
#ifndef SF_PLUGS_H
#define SF_PLUGS_H

#include "ducts/tree.h"

/* Of the dense lumps in a dark tree, keeps those that are small and partly wrapped in lumen.
 * The rest is a trace that a bridge may follow. */
void sf_plugs_sift(sf_arena *arena, const sf_tree *tree);

/* Widens each thread between two stretches of lumen to the narrower one's size. */
void sf_plugs_widen(const sf_tree *tree);

#endif

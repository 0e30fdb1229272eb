/* Checks a tree against the values of the real slices, which have the last word. */
#ifndef SF_OBSTRUCTIONS_H
#define SF_OBSTRUCTIONS_H

#include "ducts/tree.h"

/* Closes the lumen where they show none, and keeps as stones and interruptions only what they bear
 * out. */
void sf_obstructions_judge(sf_arena *arena, const sf_tree *tree);

/* Sets the tree's list of its stones, interruptions and bridges. */
void sf_obstructions_list(sf_arena *arena, sf_tree *tree);

#endif

/* A set of voxels as text, at about two characters a span (docs/record.md). */
#ifndef SF_VOXEL_TEXT_H
#define SF_VOXEL_TEXT_H

#include "record/voxel_set.h"

const char *sf_set_to_text(sf_arena *arena, sf_voxel_set set);

/* False unless the text is a set across `axis` within a volume of `size`. NULL is the empty set. */
bool sf_set_from_text(sf_arena *arena, const char *text, int axis, const int64_t size[3],
                      sf_voxel_set *set);

#endif

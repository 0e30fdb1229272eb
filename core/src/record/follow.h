/* Brings an entry up to date with its label, which may have been edited, and may lie on a grid that
 * was cropped, grown, flipped or moved. */
#ifndef SF_FOLLOW_H
#define SF_FOLLOW_H

#include "record/entry.h"

typedef enum {
    SF_FOLLOWED,
    SF_LOST_TO_GRID,  /* resampled, or moved in a way that can be read two ways */
    SF_LOST_TO_EDITS, /* every slice has changed */
    SF_LOST_TO_DAMAGE /* its text cannot be read */
} sf_following;

/* `json` has at least one axis, and was made on `own`. The label has voxels, and is on `grid`. */
sf_following sf_follow(sf_arena *arena, const json_t *json, const sf_voxel_grid *own,
                       const sf_voxel_grid *grid, const sf_label_runs *label, sf_entry *entry);

#endif

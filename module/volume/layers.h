/* Moves labels between the ways that formats keep them: one to a layer, or many. */
#ifndef LAYERS_H
#define LAYERS_H

#include "volume/volume.h"

/* Gives a volume whose grid is set `count` empty layers, for the labels 1 to `count`. */
bool layers_allocate(volume_file *volume, int count, GError **error);

void layers_paint(const slicefill_volume *view, voxel_run run, int64_t label);

/* Each label in a layer of its own, with a name and a colour. The volume's voxels must be among
 * those of `grid`, or differ only in their slices. The result borrows the volume's scan. */
volume_file *layers_separate(const volume_file *volume, const voxel_grid *grid, GError **error);

/* The labels in as few layers as their overlaps allow, interleaved as NRRD has them. Fails, naming
 * two labels that overlap, if that is more than one and `may_overlap` is false. */
volume_file *layers_pack(const volume_file *volume, bool may_overlap, GError **error);

/* Writes only where there is a label, so that empty pages of a layer still take no memory. */
void layers_erase(const slicefill_volume *labels);

/* Erases every label of a frame but those in `kept`, an array of int64_t, and drops their names. */
void layers_keep_only(volume_file *volume, int frame, const GArray *kept);

#endif

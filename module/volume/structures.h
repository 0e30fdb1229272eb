/* A volume's labels, each as its runs of voxels. */
#ifndef STRUCTURES_H
#define STRUCTURES_H

#include "volume/volume.h"

enum { MOST_STRUCTURES = 1000 }; /* more is a scan, and would take minutes */

typedef struct {
    named_label named; /* whose texts are the volume's; it may have no name */
    GArray *runs;      /* of voxel_run, in memory order */
    int64_t voxels;
    voxel_box box;
} structure;

/* Every label that has a name or a voxel, by layer and value. NULL if there are too many, or if a
 * value is not a whole number. */
GArray *structures_find(const volume_file *volume);

/* The label with a name, to be freed with g_free, and a colour: its own, or else the palette's. */
named_label structure_as_named(const structure *own, guint palette_index);

double structure_millilitres(const structure *own, const voxel_grid *grid);

#endif

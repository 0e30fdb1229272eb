/* What 3D Slicer keeps in the header of a .seg.nrrd. */
#ifndef SEGMENTS_H
#define SEGMENTS_H

#include "volume/volume.h"

#include <NrrdIO.h>

/* Adds the segments' names to a volume whose grid is set, and corrects an old file's grid. */
void segments_read(const Nrrd *header, volume_file *volume);

/* Lists the labels that have names, in a header that has no segments. */
void segments_describe(Nrrd *header, const volume_file *volume);

/* Copies the keys of a header, with extents for the volume's grid. */
void segments_carry_over(Nrrd *header, const Nrrd *earlier, const volume_file *volume);

/* Says, if the header has segments, on which grid Slicer may paint: the scan's if
 * the volume is part of it, or else its own. Slicer would otherwise keep to the labels' box. */
void segments_add_reference(Nrrd *header, const volume_file *volume);

/* Widens each segment's extent to hold its voxels: Slicer loads nothing outside it. */
void segments_widen_extents(Nrrd *header, const volume_file *volume);

#endif

/* 3D Slicer keeps no key of ours in a .seg.nrrd, but it does keep each segment's tags. The effect
 * and the program both store a segment's record in one. */
#ifndef SEGMENT_TAGS_H
#define SEGMENT_TAGS_H

#include "formats/segments.h"

/* Lets the tags overrule the volume's record, which may be older. Call it once the names are read.
 */
void segment_tags_read(const Nrrd *header, volume_file *volume);

/* For a header whose segments are the volume's names. */
void segment_tags_write(Nrrd *header, const volume_file *volume);

#endif

/* From a scan's values to grey levels. */
#ifndef GREYS_H
#define GREYS_H

#include "pictures/section.h"

/* The window takes most of the levels. The values beyond it may share the rest, so that one picture
 * shows lung, soft tissue and bone. */
typedef struct {
    double black, white;
    double darkest, brightest; /* at least as far out */
} grey_scale;

/* A window that suits the scan in and around a box. */
grey_scale greys_near(const slicefill_volume *scan, voxel_box box);

/* The same for a box that holds many tissues. A CT is given the soft-tissue window. */
grey_scale greys_across(const slicefill_volume *scan, voxel_box box);

/* Rows of levels, each the mean of `shrink` x `shrink` voxels; `size` receives their number across
 * and down. Free them with g_free. */
uint8_t *greys_of_section(const slicefill_volume *scan, const section *cut, grey_scale scale,
                          int shrink, int size[2]);

#endif

/* The liver among a mask's labels, on the scan's grid. */
#ifndef LIVER_MASK_H
#define LIVER_MASK_H

#include "files/volume_file.h"

typedef struct {
    GBytes *bytes;
    slicefill_volume voxels;
    char *description; /* the file, the labels taken, and how much of them the scan misses */
} liver_mask;

/* Takes the labels that the words mean (fill/choice.h). With no words, it takes those that can only
 * be the liver, or fails. It also fails, naming both grids, if the scan misses most of them. */
bool liver_mask_make(liver_mask *liver, const volume_file *mask, const GPtrArray *words,
                     const volume_file *scan, GError **error);

void liver_mask_clear(liver_mask *liver);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(liver_mask, liver_mask_clear)

#endif

/* Judges the doubtful pixels of a hidden slice by what lies around them on the two drawn slices. */
#ifndef SF_INTENSITY_H
#define SF_INTENSITY_H

#include "methods/method.h"

/* The median difference in intensity across the job's drawn outlines; 0 if none is finite. */
float sf_outline_contrast(const sf_job *job);

/* On the box of `doubtful`, from -1 for a pixel that looks only like the structure to 1 for one
 * that looks only like its surroundings. It is 0 where the image says nothing, or nothing is in
 * doubt. */
sf_field sf_intensity_evidence(const sf_job *job, int slice, sf_mask doubtful, float contrast);

#endif

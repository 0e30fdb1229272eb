/* The pixels that a structure's outlines enclose on one slice. */
#ifndef OUTLINE_H
#define OUTLINE_H

#include "dicom/spans.h"

typedef struct {
    double at[2]; /* pixels, from the centre of the first */
} outline_point;

/* If every point of an array of outline_point is a pixel's centre but for rounding, moves them
 * there and returns true. */
bool outline_snap_to_centres(GArray *outline);

/* An outline that just misses the pixels' centres takes those on one side and leaves those on the
 * other, so it lies half a pixel from its pixels. Adds that lead, along x and y, for each point of
 * such an outline; false for any other. */
bool outline_add_leads(const GArray *outline, double sums[2]);

typedef struct {
    int width, height;
    bool is_xor; /* a pixel is inside if an odd number of outlines enclose it */
} enclosure_rule;

/* The pixels whose centres are enclosed, or lie on an outline. Unless `is_xor`, an outline within
 * another is a hole in it, and those that cross are united. `families`, which may be NULL, takes
 * for each outline the index of the one that it is a hole in, or else its own. */
GArray *outlines_enclose(const GPtrArray *outlines, enclosure_rule rule, guint *families);

#endif

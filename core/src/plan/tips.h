/* Finds where each part's drawing stops, and plans the reach beyond as a gap with one empty end. */
#ifndef SF_TIPS_H
#define SF_TIPS_H

#include "plan/stack.h"

/* How a part was drawn, seen from one of its ends. A thick stroke counts as one contour. */
typedef struct sf_tip {
    int side;     /* of its gap that is drawn: 0 if it goes towards higher slices */
    int contours; /* of the part */
    /* Of the part's outermost three contours: their pixels, and the slices from the outermost.
     * Where it has fewer, both are 0. */
    float areas[3], depths[3];
    float largest, opposite; /* pixels of its largest contour, and of that at its other end */
    float length;            /* slices from its first contour to its last */
    float shortest, longest; /* of the steps between its contours, in slices */
    bool is_open;            /* nothing but the reach stops it */
} sf_tip;

/* The mean step between its contours in slices, or 0 for a single one. */
static inline float sf_tip_pace(const sf_tip *tip) {
    return tip->length / (float)sf_max(tip->contours - 1, 1);
}

/* Adds them to the stack's gaps. False when memory runs out. */
bool sf_tips_add(sf_arena *arena, const sf_parts *parts, const sf_settled *settled, int slice_count,
                 sf_stack *stack);

#endif

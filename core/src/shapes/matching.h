/* Decides which regions on the two sides of a gap are the same thing. */
#ifndef SF_MATCHING_H
#define SF_MATCHING_H

#include "shapes/regions.h"

/* Regions that become one another. A side with no area means that they appear or vanish. */
typedef struct {
    sf_region sides[2]; /* the totals of its regions on the low and the high slice */
    int first_member;
} sf_group;

typedef struct {
    sf_regions regions[2];
    sf_group *groups;
    int count;
    int *next_member; /* members number the low regions first, then the high ones; -1 ends */
} sf_matching;

/* Regions that overlap are matched. Of the rest, those are paired that are each other's nearest and
 * whose outlines are within `reach`, in the unit of `pixel`. With `all_continue`, regions of about
 * one size are paired at any distance when both sides have equally many, and so is a lone
 * region on each side whatever its size. */
sf_matching sf_match(sf_arena *arena, sf_mask low, sf_mask high, const float pixel[2], float reach,
                     bool all_continue);

static inline sf_box sf_group_box(const sf_group *group) {
    return sf_box_union(group->sides[0].box, group->sides[1].box);
}

/* One side of one group, in a tight box. */
sf_mask sf_group_mask(sf_arena *arena, const sf_matching *matching, int group, int side);

#endif

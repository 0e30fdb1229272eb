/* Follows each part of a label through the slices: which sections stand at the ends of which gap.
 */
#ifndef SF_PARTS_H
#define SF_PARTS_H

#include "plan/judge.h"
#include "plan/passages.h"

/* One section at one end of the gap, or the step to an adjacent slice, between two slices. */
typedef struct {
    int slices[2];
    bool is_refused;
    int side;
    int section; /* -1 on a slice where the part was erased */
} sf_member;

/* What the caller, or an earlier fill, has settled. The flags are by slice, and may be NULL. */
typedef struct {
    bool joins_all;
    const bool *is_final;   /* corrected or erased: nothing passes it */
    const bool *is_spanned; /* the label is known to go through it */
    sf_passages passages;
    sf_voxel_set erased; /* a tip ends there */
} sf_settled;

typedef struct {
    const sf_habits *habits;
    sf_member *members; /* by slices, refusal, side and section */
    int member_count;
    int *goes_to[2];     /* by direction and section: the slice that it is joined to, or -1 */
    bool *is_loose;      /* by section: it is at the end of no filled gap, and touches no other */
    int *parts;          /* disjoint sets of sections (shapes/regions.h) */
    bool *changes_above; /* by level: what it holds ends, and other regions begin */
} sf_parts;

sf_parts sf_parts_follow(sf_arena *arena, const sf_habits *habits, sf_settled settled);

/* Small and loose. It does not make its slice a drawn one. */
bool sf_is_speck(const sf_parts *parts, int section);
bool sf_level_is_drawn(const sf_parts *parts, int level);

#endif

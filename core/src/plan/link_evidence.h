/* What the rule that judges a link is told. The rule is fitted to these definitions, so a change
 * here needs a new fit (docs/training.md). Counts and ratios are logarithms. */
#ifndef SF_LINK_EVIDENCE_H
#define SF_LINK_EVIDENCE_H

#include "plan/links.h"
#include "plan/scan_evidence.h"

typedef struct {
    float hidden_slices, is_one_slice, length_mm, length_in_radii, step_over_usual;
    float overlap_of_smaller, overlap_of_larger, overlap_when_centred, affinity;
    float offset_in_radii, offset_over_length, clearance_over_length;
    float slices_passed, area_passed; /* that hold the label; the most on one of them */
    float label_slices, label_solid_share, label_stroke_share, label_strokes, label_passing_share;
} sf_pair_evidence;

/* One end of a link, and the trail of likeliest links behind it. */
typedef struct {
    float area, share_of_slice, share_of_largest, share_of_box, sections_on_slice;
    float covered, nearer_affinity, best_affinity, is_likeliest;
    float slice_agrees; /* the share of its slice whose likeliest links have this step */
    float thickness, stroke_thickness, is_whole_strokes;
    float has_trail, trail_affinity, step_over_trail_step, area_over_last, area_over_peak;
    float ends_in, trail_contours, trail_over_step, misses_course;
} sf_end_evidence;

typedef struct {
    sf_pair_evidence pair;
    sf_scan_evidence scan; /* zeros without a scan */
    sf_end_evidence ends[2];
} sf_evidence;

/* What is drawn behind a section, seen from one direction. */
typedef struct {
    int thickness, stroke_thickness; /* adjacent slices; those of them that are the same */
    int last;                        /* the link to the contour before its stroke, or -1 */
    int contours, length;            /* up to the first link that is out of step */
} sf_trail;

typedef struct {
    const sf_links *found;
    sf_trail *trails[2]; /* by the direction that it faces, and by section */
    int usual_step;
    int64_t largest;
    float *votes[2]; /* by direction and link: see `slice_agrees` */
    sf_pair_evidence label;
} sf_habits;

sf_habits sf_habits_of(sf_arena *arena, const sf_links *found);

/* All but the scan's. */
sf_evidence sf_evidence_of(const sf_habits *habits, const sf_link *link);

/* The area of a link's end, as a share of the largest of the last few contours behind it. */
float sf_share_of_peak(const sf_habits *habits, const sf_link *link, int side);

#endif

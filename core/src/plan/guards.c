#include "plan/guards.h"

#include "plan/tuning.h"

#include <stdlib.h>

static bool is_likeliest_of_both(const sf_links *found, const sf_link *link) {
    for (int side = 0; side < 2; side++)
        if (found->links[found->likeliest[side][link->ends[side]]].affinity != link->affinity)
            return false;
    return true;
}

bool sf_has_thick_end(const sf_habits *habits, const sf_link *link) {
    return habits->trails[0][link->ends[0]].thickness > 1 ||
           habits->trails[1][link->ends[1]].thickness > 1;
}

bool sf_both_taper(const sf_habits *habits, const sf_link *link, float share) {
    return sf_share_of_peak(habits, link, 0) < share && sf_share_of_peak(habits, link, 1) < share;
}

/* With little overlap, only a contour of about the same centre and area has such an affinity. A dab
 * has at most 1.5 times the root of the share that it covers. */
static bool passes_concentric_contour(const sf_link *link, int side) {
    return link->nearer[side] > sf_maxf(0.35f, 1.5f * sqrtf(link->covered[side]));
}

bool sf_passes_own_contour(const sf_link *link) {
    return sf_minf(link->covered[0], link->covered[1]) >= SF_DAB_SHARE ||
           (passes_concentric_contour(link, 0) && passes_concentric_contour(link, 1));
}

bool sf_is_plain(const sf_habits *habits, const sf_link *link) {
    const sf_links *found = habits->found;
    const sf_section *low = sf_link_end(found, link, 0), *high = sf_link_end(found, link, 1);
    const int64_t larger = low->area > high->area ? low->area : high->area;
    const int64_t smaller = low->area + high->area - larger;
    if (link->step > SF_LONGEST_PLAIN_STEP || 2 * link->step > 3 * habits->usual_step ||
        sf_has_thick_end(habits, link) || sf_both_taper(habits, link, 0.5f) ||
        !is_likeliest_of_both(found, link))
        return false;
    if (high->level == low->level + 1)
        return 2 * link->overlap >= smaller && 8 * link->overlap >= smaller + larger;
    return smaller >= SF_SPECK_PIXELS && (float)link->overlap >= SF_COVERED_SHARE * (float)larger &&
           !sf_passes_own_contour(link);
}

/* A solid body ends there, and not a stroke or a few adjacent contours. */
static bool is_finished(const sf_habits *habits, const sf_link *link, int side) {
    const sf_trail *trail = &habits->trails[side][link->ends[side]];
    return trail->thickness > trail->stroke_thickness + 2;
}

/* It has not tapered, and is one of few on its slice: among many particles, one lies above another
 * by chance. */
static bool may_be_cord(const sf_habits *habits, const sf_link *link, int side) {
    const sf_level *level =
        &habits->found->cut.levels[sf_link_end(habits->found, link, side)->level];
    return !is_finished(habits, link, side) && level->end - level->first <= SF_MOST_CORDS &&
           sf_share_of_peak(habits, link, side) > SF_TAPERED_SHARE;
}

/* The label's parts share their slices, so one that is missing from a slice is likely not there. */
static bool skips_shared_slice(const sf_habits *habits, const sf_link *link) {
    const sf_links *found = habits->found;
    const sf_section *low = sf_link_end(found, link, 0);
    const sf_level *next = &found->cut.levels[low->level + 1];
    return habits->label.label_passing_share < SF_OWN_SLICES_SHARE &&
           link->step > habits->usual_step + 1 && next->slice < low->slice + link->step &&
           next->area > low->area;
}

/* For what is rare among the rule's examples, and that users count on: two finished bodies that
 * close towards each other, a part that is not on a shared slice, and a cord that leaps. */
static float favour_or_handicap(const sf_habits *habits, const sf_link *link,
                                const sf_evidence *evidence) {
    if (is_finished(habits, link, 0) && is_finished(habits, link, 1))
        return sf_passes_own_contour(link) || sf_both_taper(habits, link, SF_TAPERED_SHARE)
                   ? -SF_HEAD_START_LOGIT
                   : 0;
    if (skips_shared_slice(habits, link))
        return -SF_HEAD_START_LOGIT;
    const bool leaps = link->step >= SF_LEAP_SLICES && link->step <= SF_LONGEST_CORD_STEP;
    const bool are_alike = link->overlap && evidence->pair.overlap_when_centred > SF_COVERED_SHARE;
    return leaps && are_alike && may_be_cord(habits, link, 0) && may_be_cord(habits, link, 1)
               ? SF_HEAD_START_LOGIT
               : 0;
}

/* To the next slice that holds the label, outwards from a link's end and its stroke; or 0. */
static int step_beyond(const sf_habits *habits, const sf_link *link, int side) {
    const sf_sections *cut = &habits->found->cut;
    const int outwards = side ? 1 : -1,
              stroke = habits->trails[side][link->ends[side]].stroke_thickness;
    const int next = sf_link_end(habits->found, link, side)->level + outwards * stroke;
    return next < 0 || next >= cut->level_count
               ? 0
               : abs(cut->levels[next].slice - cut->levels[next - outwards].slice);
}

/* Its step is that of the drawn slices on both sides, or on one if its contours are alike; and one
 * contour leads to the other. */
static bool keeps_the_beat(const sf_habits *habits, const sf_link *link,
                           const sf_evidence *evidence) {
    const sf_sections *cut = &habits->found->cut;
    const sf_section *low = sf_link_end(habits->found, link, 0);
    const sf_section *high = sf_link_end(habits->found, link, 1);
    if (high->level != low->level + 1 || link->step > SF_LONGEST_PLAIN_STEP)
        return false;
    int in_beat = 0, off_beat = 0;
    for (int side = 0; side < 2; side++) {
        const int step = step_beyond(habits, link, side);
        if (step == 1)
            return false;
        if (step)
            *(sf_is_in_beat(step, link->step) ? &in_beat : &off_beat) += 1;
    }
    const int64_t larger = low->area > high->area ? low->area : high->area;
    if (!in_beat || (off_beat && (float)link->overlap < SF_COVERED_SHARE * (float)larger))
        return false;
    const int64_t smaller = low->area + high->area - larger;
    if (smaller < SF_SPECK_PIXELS && 7 * smaller < larger) { /* a slip, unless it is a nearby tip */
        const bool is_outermost = !step_beyond(habits, link, smaller == high->area);
        return is_outermost && (evidence->pair.clearance_over_length < logf(2) ||
                                evidence->pair.offset_in_radii < logf(3));
    }
    const bool are_alone =
        cut->levels[low->level].area == low->area && cut->levels[high->level].area == high->area;
    return 4 * link->overlap >= smaller || (are_alone && link->affinity > SF_LEAST_AFFINITY &&
                                            is_likeliest_of_both(habits->found, link));
}

/* An extra contour, within the one before it and sooner than usual, as at a narrowing. */
static bool is_extra_contour(const sf_habits *habits, const sf_link *link) {
    const int64_t low = sf_link_end(habits->found, link, 0)->area,
                  high = sf_link_end(habits->found, link, 1)->area;
    const int64_t smaller = low < high ? low : high;
    return link->step <= sf_min(habits->usual_step, SF_LONGEST_PLAIN_STEP) &&
           smaller >= SF_SPECK_PIXELS && 5 * link->overlap >= 4 * smaller &&
           (float)smaller >= SF_DAB_SHARE * (float)(low + high - smaller) &&
           !sf_passes_own_contour(link) &&
           !(is_finished(habits, link, 0) && is_finished(habits, link, 1)) &&
           !sf_both_taper(habits, link, SF_DAB_SHARE);
}

bool sf_is_far_fetched(const sf_habits *habits, const sf_link *link, const sf_evidence *evidence) {
    const sf_section *low = sf_link_end(habits->found, link, 0);
    const sf_section *high = sf_link_end(habits->found, link, 1);
    const bool are_specks = low->area < SF_SPECK_PIXELS && high->area < SF_SPECK_PIXELS;
    if (are_specks && high->level > low->level + 2)
        return link->step > 2 * habits->usual_step;
    if (link->step >= SF_LEAP_SLICES &&
        evidence->pair.clearance_over_length > log1pf(SF_STEEPEST_LEAP))
        return true;
    return !link->overlap && link->step > SF_LONGEST_CORD_STEP &&
           link->step > 4 * habits->usual_step;
}

float sf_head_start(const sf_habits *habits, const sf_link *link, const sf_evidence *evidence,
                    float fitted) {
    /* Only the scan can part the contours of a regular drawing, however oddly they change. */
    if (keeps_the_beat(habits, link, evidence) || is_extra_contour(habits, link))
        return sf_maxf(SF_HEAD_START_LOGIT - fitted, 0);
    return favour_or_handicap(habits, link, evidence);
}

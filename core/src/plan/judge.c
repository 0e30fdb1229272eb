#include "plan/judge.h"

#include "plan/rule.h"
#include "plan/tuning.h"

#include <stdlib.h>

static bool is_likeliest_of_both(const sf_links *found, const sf_link *link) {
    for (int side = 0; side < 2; side++)
        if (found->links[found->likeliest[side][link->ends[side]]].affinity != link->affinity)
            return false;
    return true;
}

static bool has_thick_end(const sf_habits *habits, const sf_link *link) {
    return habits->trails[0][link->ends[0]].thickness > 1 ||
           habits->trails[1][link->ends[1]].thickness > 1;
}

/* Both ends have shrunk to less than that share. */
static bool both_taper(const sf_habits *habits, const sf_link *link, float share) {
    return sf_share_of_peak(habits, link, 0) < share && sf_share_of_peak(habits, link, 1) < share;
}

/* Both its ends lie over something on the way that is too large to be a dab of the brush. */
static bool passes_own_contour(const sf_link *link) {
    return sf_minf(link->covered[0], link->covered[1]) >= SF_DAB_SHARE;
}

/* Two lone contours that lie over each other, a usual step apart, with nothing between; or two like
 * ones with only other parts between. Most links are such, and the rule need not be asked. */
static bool is_plain(const sf_habits *habits, const sf_link *link) {
    const sf_links *found = habits->found;
    const sf_section *low = sf_link_end(found, link, 0), *high = sf_link_end(found, link, 1);
    const int64_t larger = low->area > high->area ? low->area : high->area;
    const int64_t smaller = low->area + high->area - larger;
    if (link->step > SF_LONGEST_PLAIN_STEP || 2 * link->step > 3 * habits->usual_step ||
        has_thick_end(habits, link) || both_taper(habits, link, 0.5f) ||
        !is_likeliest_of_both(found, link))
        return false;
    if (high->level == low->level + 1)
        return 2 * link->overlap >= smaller && 8 * link->overlap >= smaller + larger;
    return smaller >= SF_SPECK_PIXELS && (float)link->overlap >= SF_COVERED_SHARE * (float)larger &&
           !passes_own_contour(link);
}

static sf_scan_evidence ask_scan(sf_arena *arena, const sf_links *found, const sf_link *link,
                                 const slicefill_volume *scan) {
    return sf_scan_between(arena, scan, &found->cut, sf_link_end(found, link, 0),
                           sf_link_end(found, link, 1));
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
static float head_start(const sf_habits *habits, const sf_link *link, const sf_evidence *evidence) {
    if (is_finished(habits, link, 0) && is_finished(habits, link, 1))
        return passes_own_contour(link) || both_taper(habits, link, SF_TAPERED_SHARE)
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
           !passes_own_contour(link) &&
           !(is_finished(habits, link, 0) && is_finished(habits, link, 1)) &&
           !both_taper(habits, link, SF_DAB_SHARE);
}

/* Only chance could line them up: two specks with drawn slices between them, or two contours that
 * lie far to one side across a leap, or at all across more than a leap. */
static bool is_far_fetched(const sf_habits *habits, const sf_link *link,
                           const sf_evidence *evidence) {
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

static void weigh(sf_arena *arena, const sf_habits *habits, const slicefill_volume *scan,
                  sf_link *link) {
    if (link->step == 1 || is_plain(habits, link)) {
        link->logit = link->step == 1 ? 0 : 2 * SF_SURE_LOGIT;
        link->is_taken = link->overlap > 0;
        return;
    }
    sf_evidence evidence = sf_evidence_of(habits, link);
    if (is_far_fetched(habits, link, &evidence)) {
        link->logit = -SF_SURE_LOGIT;
        return;
    }
    const float fitted = sf_rule_logit(&evidence);
    /* Only the scan can part the contours of a regular drawing, however oddly they change. */
    const bool is_expected =
        keeps_the_beat(habits, link, &evidence) || is_extra_contour(habits, link);
    const float start = is_expected ? sf_maxf(SF_HEAD_START_LOGIT - fitted, 0)
                                    : head_start(habits, link, &evidence);
    const float by_shape = link->logit = start + fitted;
    /* Two finished blocks look just like one from which slices are missing. */
    if (scan && by_shape > -SF_SURE_LOGIT &&
        (by_shape < SF_SURE_LOGIT || has_thick_end(habits, link))) {
        evidence.scan = ask_scan(arena, habits->found, link, scan);
        link->logit = start + sf_rule_logit(&evidence);
    }
    link->is_taken = link->logit > 0;
    link->scan_objects = by_shape > 0 && !link->is_taken;
}

/* A link may pass a contour of its own part only if that would leave one of its ends unjoined. */
static void prefer_own_contours(sf_arena *arena, const sf_links *found) {
    bool *goes_on[2];
    for (int side = 0; side < 2; side++) {
        goes_on[side] = SF_ZEROED(arena, bool, (size_t)found->cut.count);
        for (const sf_link *link = found->links; link < found->links + found->count; link++)
            goes_on[side][link->ends[side]] |= link->is_taken && !passes_own_contour(link);
    }
    for (sf_link *link = found->links; link < found->links + found->count; link++)
        if (passes_own_contour(link) && goes_on[0][link->ends[0]] && goes_on[1][link->ends[1]]) {
            link->is_taken = link->scan_objects = false;
            link->logit = -SF_SURE_LOGIT;
        }
}

/* A contour goes on to the slice of its best link. What is smaller and lies on the way there is a
 * slip, or was only begun. */
static void drop_what_is_passed(sf_arena *arena, const sf_links *found) {
    const sf_link **best[2];
    for (int side = 0; side < 2; side++) {
        best[side] = SF_ZEROED(arena, const sf_link *, (size_t)found->cut.count);
        for (const sf_link *link = found->links; link < found->links + found->count; link++) {
            const sf_link **own = &best[side][link->ends[side]];
            if (link->is_taken && (!*own || link->logit > (*own)->logit))
                *own = link;
        }
    }
    for (sf_link *link = found->links; link < found->links + found->count; link++) {
        bool is_chosen = false, is_passed = false;
        for (int side = 0; side < 2 && link->is_taken; side++) {
            const int step = best[side][link->ends[side]]->step;
            is_chosen |= step == link->step;
            is_passed |= step > link->step && sf_link_end(found, link, side)->area >
                                                  sf_link_end(found, link, !side)->area;
        }
        link->is_taken = is_chosen && !is_passed;
    }
}

void sf_judge(sf_arena *arena, const sf_habits *habits, const slicefill_volume *scan) {
    const sf_links *found = habits->found;
    for (sf_link *link = found->links; link < found->links + found->count; link++)
        weigh(arena, habits, scan, link);
    prefer_own_contours(arena, found);
    drop_what_is_passed(arena, found);
}

slicefill_verdict sf_judge_refusal(const sf_habits *habits, const sf_link *link) {
    const float shrunk = 0.85f;
    if (link && link->scan_objects)
        return SLICEFILL_GAP_INTERRUPTED;
    if (link && both_taper(habits, link, shrunk))
        return SLICEFILL_GAP_TAPERS;
    if (!link || !link->overlap)
        return SLICEFILL_GAP_APART;
    return sf_share_of_peak(habits, link, 0) * sf_share_of_peak(habits, link, 1) < shrunk * shrunk
               ? SLICEFILL_GAP_TAPERS
               : SLICEFILL_GAP_TOO_LONG;
}

void sf_judge_sample(sf_arena *arena, const sf_habits *habits, const slicefill_volume *scan,
                     slicefill_link_sink sink, void *user) {
    const sf_links *found = habits->found;
    sf_evidence *evidence = SF_NEW(arena, sf_evidence, (size_t)found->count);
    int(*voxels)[2][3] = sf_arena_alloc(arena, (size_t)found->count, sizeof *voxels);
    int64_t(*areas)[2] = sf_arena_alloc(arena, (size_t)found->count, sizeof *areas);
    int count = 0;
    for (const sf_link *link = found->links; link < found->links + found->count; link++) {
        if (link->step == 1)
            continue;
        evidence[count] = sf_evidence_of(habits, link);
        if (scan)
            evidence[count].scan = ask_scan(arena, found, link, scan);
        for (int side = 0; side < 2; side++) {
            sf_section_voxel(&found->cut, sf_link_end(found, link, side), voxels[count][side]);
            areas[count][side] = sf_link_end(found, link, side)->area;
        }
        count++;
    }
    sink(user,
         &(slicefill_links){count, SF_PAIR_VALUES, SF_SCAN_VALUES, SF_END_VALUES,
                            (const float *)evidence, (const int *)voxels, (const int64_t *)areas});
}

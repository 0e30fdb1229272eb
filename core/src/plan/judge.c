#include "plan/judge.h"

#include "plan/guards.h"
#include "plan/rule.h"
#include "plan/tuning.h"

static sf_scan_evidence ask_scan(sf_arena *arena, const sf_links *found, const sf_link *link,
                                 const slicefill_volume *scan) {
    return sf_scan_between(arena, scan, &found->cut, sf_link_end(found, link, 0),
                           sf_link_end(found, link, 1));
}

static void weigh(sf_arena *arena, const sf_habits *habits, const slicefill_volume *scan,
                  sf_link *link) {
    if (link->step == 1 || sf_is_plain(habits, link)) {
        link->logit = link->step == 1 ? 0 : 2 * SF_SURE_LOGIT;
        link->is_taken = link->overlap > 0;
        return;
    }
    sf_evidence evidence = sf_evidence_of(habits, link);
    if (sf_is_far_fetched(habits, link, &evidence)) {
        link->logit = -SF_SURE_LOGIT;
        return;
    }
    const float fitted = sf_rule_logit(&evidence);
    const float start = sf_head_start(habits, link, &evidence, fitted);
    const float by_shape = link->logit = start + fitted;
    /* Two finished blocks look just like one from which slices are missing. */
    if (scan && by_shape > -SF_SURE_LOGIT &&
        (by_shape < SF_SURE_LOGIT || sf_has_thick_end(habits, link))) {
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
            goes_on[side][link->ends[side]] |= link->is_taken && !sf_passes_own_contour(link);
    }
    for (sf_link *link = found->links; link < found->links + found->count; link++)
        if (sf_passes_own_contour(link) && goes_on[0][link->ends[0]] && goes_on[1][link->ends[1]]) {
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
    if (link && sf_both_taper(habits, link, shrunk))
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

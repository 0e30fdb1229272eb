#include "plan/link_evidence.h"

#include "base/slice_distance.h"

enum { CONTOURS_RECALLED = 3 };

static const sf_link *likeliest(const sf_links *found, int section, int direction) {
    const int link = found->likeliest[direction][section];
    return link < 0 ? NULL : &found->links[link];
}

/* A section's trail is made from that of the one behind it, so those come first. */
static sf_trail *follow_trails(sf_arena *arena, const sf_links *found, int facing) {
    const int count = found->cut.count;
    sf_trail *trails = SF_NEW(arena, sf_trail, (size_t)count);
    for (int n = 0; n < count; n++) {
        const int section = facing == SF_UP ? n : count - 1 - n;
        const sf_link *link = likeliest(found, section, !facing);
        sf_trail *own = &trails[section];
        *own = (sf_trail){1, 1, -1, 1, 1};
        if (!link)
            continue;
        const sf_trail *behind = &trails[link->ends[facing]];
        if (link->step == 1)
            own->thickness += behind->thickness;
        if (sf_link_repeats(found, link)) {
            *own = (sf_trail){own->thickness, behind->stroke_thickness + 1, behind->last,
                              behind->contours, behind->length + 1};
            continue;
        }
        own->last = (int)(link - found->links);
        const int step_before = behind->last < 0 ? link->step : found->links[behind->last].step;
        const bool in_step = step_before <= 3 * link->step;
        own->contours += in_step ? behind->contours : 1;
        own->length = link->step + (in_step ? behind->length : behind->stroke_thickness);
    }
    return trails;
}

/* Large sections count for more, but not so much that one outvotes all the others. */
static float say_of(const sf_section *section) {
    return sqrtf((float)section->area);
}

/* Links are sorted by step and then by section, so those between two slices stand together. */
static float *count_votes(sf_arena *arena, const sf_links *found, int side) {
    const sf_sections *cut = &found->cut;
    double *totals = SF_ZEROED(arena, double, (size_t)cut->level_count);
    for (int i = 0; i < cut->count; i++)
        totals[cut->sections[i].level] += say_of(&cut->sections[i]);
    float *votes = SF_NEW(arena, float, (size_t)found->count);
    for (int first = 0, end = 0; first < found->count; first = end) {
        const sf_link *links = found->links;
        const int level = sf_link_end(found, &links[first], side)->level;
        double sum = 0;
        for (; end < found->count && links[end].step == links[first].step &&
               sf_link_end(found, &links[end], side)->level == level;
             end++)
            if (found->likeliest[side][links[end].ends[side]] == end)
                sum += say_of(sf_link_end(found, &links[end], side));
        for (int i = first; i < end; i++)
            votes[i] = (float)(sum / totals[level]);
    }
    return votes;
}

static bool is_mutual(const sf_links *found, int link) {
    const int *ends = found->links[link].ends;
    return found->likeliest[SF_UP][ends[0]] == link && found->likeliest[SF_DOWN][ends[1]] == link;
}

static double say_of_link(const sf_links *found, const sf_link *link) {
    return sf_minf(say_of(sf_link_end(found, link, 0)), say_of(sf_link_end(found, link, 1)));
}

/* How the label is drawn, from the links that are the likeliest of both their ends. */
static void sum_up_label(sf_habits *habits) {
    const sf_links *found = habits->found;
    double solid = 0, repeated = 0, open = 0, passing = 0;
    int strokes = 0;
    for (int i = 0; i < found->count; i++) {
        const sf_link *link = &found->links[i];
        if (!is_mutual(found, i))
            continue;
        const double say = say_of_link(found, link);
        *(link->step > 1 ? &open : sf_link_repeats(found, link) ? &repeated : &solid) += say;
        if (sf_link_end(found, link, 1)->level > sf_link_end(found, link, 0)->level + 1)
            passing += say;
        const int low = habits->trails[SF_UP][link->ends[0]].stroke_thickness;
        const int high = habits->trails[SF_DOWN][link->ends[1]].stroke_thickness;
        strokes += link->step > 1 && low > 1 && low <= high + 1 && high <= low + 1;
    }
    double below = 0;
    habits->usual_step = 1;
    for (int i = 0; i < found->count && below < 0.499 * open; i++)
        if (found->links[i].step > 1 && is_mutual(found, i)) {
            below += say_of_link(found, &found->links[i]);
            habits->usual_step = found->links[i].step;
        }
    const double tiny = 1e-9;
    habits->label = (sf_pair_evidence){
        .label_slices = logf((float)sf_min(found->cut.level_count, 64)),
        .label_solid_share = (float)(solid / (solid + open + tiny)),
        .label_stroke_share = (float)(repeated / (solid + repeated + open + tiny)),
        .label_strokes = log1pf((float)sf_min(strokes, 8)),
        .label_passing_share = (float)(passing / (open + tiny))};
}

sf_habits sf_habits_of(sf_arena *arena, const sf_links *found) {
    sf_habits habits = {.found = found};
    for (int side = 0; side < 2; side++) {
        habits.trails[side] = follow_trails(arena, found, side);
        habits.votes[side] = count_votes(arena, found, side);
    }
    for (int i = 0; i < found->cut.count; i++)
        if (found->cut.sections[i].area > habits.largest)
            habits.largest = found->cut.sections[i].area;
    sum_up_label(&habits);
    return habits;
}

/* Kept within the range that the rule was fitted on. */
static float log_ratio(double a, double b) {
    return logf(sf_clampf((float)(a / b), 1.0f / 256, 256));
}

typedef struct {
    float share_of_peak, ends_in; /* slices until the area would reach zero */
} tapering;

static tapering taper_of(const sf_habits *habits, const sf_link *link, int side) {
    const sf_links *found = habits->found;
    const sf_section *edge = sf_link_end(found, link, side);
    tapering taper = {1, INFINITY};
    int last = habits->trails[side][link->ends[side]].last;
    for (int n = 0; n < CONTOURS_RECALLED && last >= 0; n++) {
        const sf_section *behind = sf_link_end(found, &found->links[last], side);
        const float loss = (float)(behind->area - edge->area);
        if (loss > 0) { /* near the tip of a rounded structure, area falls linearly */
            const float distance = fabsf((float)(behind->slice - edge->slice));
            taper.share_of_peak =
                sf_minf(taper.share_of_peak, (float)edge->area / (float)behind->area);
            taper.ends_in = sf_minf(taper.ends_in, distance * (float)edge->area / loss);
        }
        last = habits->trails[side][found->links[last].ends[side]].last;
    }
    return taper;
}

float sf_share_of_peak(const sf_habits *habits, const sf_link *link, int side) {
    return taper_of(habits, link, side).share_of_peak;
}

/* From centre to centre, less what `course` (or NULL) would have made it, in the unit of `pixel`.
 */
static float offset_of(const sf_links *found, const sf_link *link, const sf_link *course) {
    float offset[2];
    for (int i = 0; i < 2; i++) {
        double pixels =
            sf_section_offset(sf_link_end(found, link, 0), sf_link_end(found, link, 1), i);
        if (course)
            pixels -=
                sf_section_offset(sf_link_end(found, course, 0), sf_link_end(found, course, 1), i) *
                link->step / course->step;
        offset[i] = (float)pixels * found->pixel[i];
    }
    return sqrtf(offset[0] * offset[0] + offset[1] * offset[1]);
}

static sf_end_evidence describe_end(const sf_habits *habits, const sf_link *link, int side,
                                    float radii) {
    const sf_links *found = habits->found;
    const sf_section *own = sf_link_end(found, link, side);
    const sf_level *level = &found->cut.levels[own->level];
    const sf_trail *trail = &habits->trails[side][link->ends[side]];
    const sf_link *best = likeliest(found, link->ends[side], side);
    const tapering taper = taper_of(habits, link, side);
    const double area = (double)own->area;
    const int stroke = trail->stroke_thickness;
    sf_end_evidence end = {.area = log_ratio(area, 100),
                           .share_of_slice = log_ratio(area, (double)level->area),
                           .share_of_largest = log_ratio(area, (double)habits->largest),
                           .share_of_box = (float)(area / (double)sf_box_area(own->box)),
                           .sections_on_slice = log_ratio(sf_min(level->end - level->first, 64), 1),
                           .covered = link->covered[side],
                           .nearer_affinity = link->nearer[side],
                           .best_affinity = best->affinity,
                           .is_likeliest = best->affinity == link->affinity,
                           .slice_agrees = habits->votes[side][link - found->links],
                           .thickness = log_ratio(sf_min(trail->thickness, 32), 1),
                           .stroke_thickness = log_ratio(sf_min(stroke, 32), 1),
                           .is_whole_strokes = stroke > 1 && (link->step - 1) % stroke == 0,
                           .area_over_peak = log_ratio(taper.share_of_peak, 1),
                           .ends_in = log_ratio(fmin(taper.ends_in, 8.0 * link->step), link->step),
                           .trail_contours = log_ratio(sf_min(trail->contours, 16), 1),
                           .trail_over_step =
                               log_ratio(sf_min(trail->length, 16 * link->step), link->step)};
    if (trail->last >= 0) {
        const sf_link *last = &found->links[trail->last];
        end.has_trail = 1;
        end.trail_affinity = last->affinity;
        end.step_over_trail_step = log_ratio(link->step, last->step);
        end.area_over_last = log_ratio(area, (double)sf_link_end(found, last, side)->area);
        end.misses_course = log_ratio(radii + offset_of(found, link, last), radii);
    }
    return end;
}

/* Between the two boxes, in the unit of `pixel`. */
static float clearance(const sf_links *found, sf_box a, sf_box b) {
    const float du = (float)sf_max(sf_max(a.u0 - b.u1, b.u0 - a.u1), 0) * found->pixel[0];
    const float dv = (float)sf_max(sf_max(a.v0 - b.v1, b.v0 - a.v1), 0) * found->pixel[1];
    return sqrtf(du * du + dv * dv);
}

sf_evidence sf_evidence_of(const sf_habits *habits, const sf_link *link) {
    const sf_links *found = habits->found;
    const sf_section *low = sf_link_end(found, link, 0), *high = sf_link_end(found, link, 1);
    const double smaller = (double)(low->area < high->area ? low->area : high->area);
    const double larger = (double)(low->area + high->area) - smaller;
    const float radii = sf_section_radius(found, low) + sf_section_radius(found, high);
    const float length =
        found->slice_spacing * sf_slice_distance(found->slice_places, low->slice, high->slice);
    const float offset = offset_of(found, link, NULL);
    double passed = 0;
    for (int level = low->level + 1; level < high->level; level++)
        passed = fmax(passed, (double)found->cut.levels[level].area);
    const int64_t centred =
        sf_section_overlap(low, high, (int)lround(sf_section_offset(low, high, 0)),
                           (int)lround(sf_section_offset(low, high, 1)));
    sf_evidence evidence = {
        .pair = habits->label,
        .ends = {describe_end(habits, link, 0, radii), describe_end(habits, link, 1, radii)}};
    sf_pair_evidence *pair = &evidence.pair;
    pair->hidden_slices = log_ratio(link->step - 1, 1);
    pair->is_one_slice = link->step == 2;
    pair->length_mm = log_ratio(length * found->unit_mm, 10);
    pair->length_in_radii = log_ratio(length, radii);
    pair->step_over_usual = log_ratio(link->step, habits->usual_step);
    pair->overlap_of_smaller = (float)((double)link->overlap / smaller);
    pair->overlap_of_larger = (float)((double)link->overlap / larger);
    pair->overlap_when_centred = (float)((double)centred / larger);
    pair->affinity = link->affinity;
    pair->offset_in_radii = log_ratio(radii + offset, radii);
    pair->offset_over_length = log_ratio(length + offset, length);
    pair->clearance_over_length = log_ratio(length + clearance(found, low->box, high->box), length);
    pair->slices_passed = log_ratio(high->level - low->level, 1);
    pair->area_passed = log_ratio(larger + 16 * passed, larger);
    return evidence;
}

/* What is amiss in a drawing, whatever a method then makes of it. */
#include "plan/drawing_checks.h"

#include "plan/tuning.h"
#include "shapes/regions.h"

#include <stdlib.h>

typedef struct {
    sf_arena *arena;
    const sf_parts *parts;
    const sf_links *found;
    const sf_sections *cut;
    sf_stack *stack;
    double hidden_voxels; /* a guess at what its gaps will gain */
} checking;

static void add(const checking *state, sf_finding_kind kind, float weight,
                const sf_section *section) {
    sf_finding finding = {kind,           weight,         state->cut->axis,
                          section->slice, section->slice, .voxels = (double)section->area};
    sf_section_voxel(state->cut, section, finding.at);
    sf_findings_add(&state->stack->findings, finding);
}

static const sf_link *likeliest(const checking *state, int section, int direction) {
    const int link = state->found->likeliest[direction][section];
    return link < 0 ? NULL : &state->found->links[link];
}

/* It lies in the way of a contour that is joined to one beyond it. */
static bool is_passed_over(const checking *state, int section) {
    const sf_section *own = &state->cut->sections[section];
    const sf_link *below = likeliest(state, section, SF_DOWN);
    return below && 2 * below->overlap >= own->area &&
           state->parts->goes_to[SF_UP][below->ends[0]] > own->slice;
}

/* One finding a slice, for its largest loose section. */
static void check_loose_sections(const checking *state, int level) {
    const sf_level *own = &state->cut->levels[level];
    const sf_section *sections = state->cut->sections;
    int largest = -1;
    int64_t loose_area = 0;
    for (int i = own->first; i < own->end; i++)
        if (state->parts->is_loose[i]) {
            loose_area += sections[i].area;
            largest = largest < 0 || sections[i].area > sections[largest].area ? i : largest;
        }
    if (largest < 0)
        return;
    if (!sf_level_is_drawn(state->parts, level))
        add(state, SF_FOUND_SLIP, 0.4f, &sections[largest]);
    else if (sf_is_speck(state->parts, largest))
        return;
    else if (is_passed_over(state, largest))
        add(state, SF_FOUND_PASSED_OVER, 0.7f, &sections[largest]);
    else if (state->hidden_voxels > 0 && 20 * loose_area > state->parts->habits->largest)
        add(state, SF_FOUND_LONE_CONTOUR, 0.6f, &sections[largest]);
}

/* All that its slice has between two contours that are alike, and far less than either. */
static bool is_dent(const checking *state, int section) {
    const sf_section *own = &state->cut->sections[section], *around[2];
    for (int direction = 0; direction < 2; direction++) {
        const sf_link *link = likeliest(state, section, direction);
        if (!link || !link->is_taken)
            return false;
        around[direction] = sf_link_end(state->found, link, !direction);
        if (5 * own->area > 3 * around[direction]->area || 4 * link->overlap < 3 * own->area ||
            4 * around[direction]->area < state->parts->habits->largest)
            return false;
    }
    const int64_t shared = sf_section_overlap(around[0], around[1], 0, 0);
    return shared >= 2 * SF_SPECK_PIXELS && 5 * shared >= 2 * (around[0]->area + around[1]->area) &&
           sf_section_map_find(&state->found->map, own->level, around[0]->box) == 1;
}

static double voxels_across(const sf_links *found, const sf_link *link) {
    const int64_t areas = sf_link_end(found, link, 0)->area + sf_link_end(found, link, 1)->area;
    return (link->step - 1) * (double)areas / 2;
}

/* A join that much depends on, and that is barely taken or leaps between unlike contours. */
static void check_join(const checking *state, const sf_link *link) {
    const sf_section *low = sf_link_end(state->found, link, 0);
    const sf_section *high = sf_link_end(state->found, link, 1);
    const double voxels = voxels_across(state->found, link);
    if (!link->is_taken || link->step == 1 || voxels < SF_NOTABLE_SHARE * state->hidden_voxels)
        return;
    const int larger = low->area > high->area ? SF_UP : SF_DOWN;
    if (likeliest(state, link->ends[larger], larger) != link)
        return; /* a side branch */
    const int stroke = state->parts->habits->trails[SF_UP][link->ends[0]].stroke_thickness;
    const bool leaps =
        link->step >= SF_LEAP_SLICES * stroke && 3 * link->overlap < low->area + high->area;
    if (!leaps && link->logit >= -SF_DOUBTFUL_LOGIT / 2)
        return;
    sf_finding finding = {leaps ? SF_FOUND_LEAP : SF_FOUND_DOUBTFUL_JOIN,
                          0.5f,
                          state->cut->axis,
                          low->slice + 1,
                          high->slice - 1,
                          .voxels = voxels};
    sf_section_voxel(state->cut, low->area > high->area ? low : high, finding.at);
    finding.at[state->cut->axis] = (low->slice + high->slice) / 2;
    sf_findings_add(&state->stack->findings, finding);
}

/* Its contours hardly lie over each other, as those of vessels on thick slices do. */
static void check_overlap(const checking *state) {
    double shared = 0;
    for (const sf_link *link = state->found->links;
         link < state->found->links + state->found->count; link++)
        shared += link->is_taken ? (link->step - 1) * (double)link->overlap : 0;
    const sf_stack_gap *largest = NULL, *gaps = state->stack->gaps;
    double most_shared = 0;
    for (const sf_stack_gap *gap = gaps; gap < gaps + state->stack->gap_count; gap++) {
        if (gap->verdict != SLICEFILL_GAP_FILL)
            continue;
        most_shared +=
            sf_gap_hidden_slices(gap) * fmin((double)gap->ends[0].area, (double)gap->ends[1].area);
        largest = !largest || sf_gap_voxels(gap) > sf_gap_voxels(largest) ? gap : largest;
    }
    if (largest && shared < SF_LEAST_OVERLAP * most_shared)
        sf_findings_add(&state->stack->findings,
                        sf_gap_finding(state->stack, largest, SF_FOUND_SPARSE, 0.45f));
}

typedef struct {
    int ends[2];     /* its largest section on its first slice, and on its last */
    int64_t largest; /* section */
    int64_t voxels;
    bool has_gap;
} part;

static part *sum_up_parts(const checking *state) {
    const sf_section *sections = state->cut->sections;
    part *parts = SF_ZEROED(state->arena, part, (size_t)state->cut->count);
    for (int i = 0; i < state->cut->count; i++) {
        part *own = &parts[sf_sets_root(state->parts->parts, i)];
        for (int side = 0; side < 2; side++) {
            const sf_section *end = &sections[own->ends[side]];
            if (!own->voxels ||
                (end->slice == sections[i].slice ? sections[i].area > end->area : side))
                own->ends[side] = i;
        }
        own->largest = sections[i].area > own->largest ? sections[i].area : own->largest;
        own->voxels += sections[i].area;
        own->has_gap |= state->parts->goes_to[SF_UP][i] > sections[i].slice + 1;
    }
    return parts;
}

/* A tube, such as a cord, is cut off on purpose. And whoever looks for a tip takes a short last
 * step, or spreads the contours between both ends, which gives steps that differ by one slice. */
static bool is_meant_to_end(const checking *state, const part *own, const sf_trail *trail,
                            int outwards) {
    const sf_trail *trails = state->parts->habits->trails[outwards];
    const int last = state->found->links[trail->last].step;
    int shortest = last, longest = last, steps = 0;
    bool is_tube = true;
    for (; trail->last >= 0; steps++) {
        const sf_link *link = &state->found->links[trail->last];
        shortest = sf_min(shortest, link->step);
        longest = sf_max(longest, link->step);
        trail = &trails[link->ends[outwards]];
        const float area = (float)sf_link_end(state->found, link, outwards)->area;
        is_tube &= trail->last < 0 || area > SF_TAPERED_SHARE * (float)own->largest;
    }
    const bool was_sought = 2 * last <= longest ? last == shortest : longest - shortest == 1;
    return (steps > 3 && is_tube) || (steps > 2 && was_sought);
}

/* It stops near its widest, short of the volume's edge. Many things do, so it must also be
 * widening there, or be seen to go on in the scan. */
static bool is_blunt(const checking *state, const part *own, int side, int slices,
                     const slicefill_volume *scan) {
    const int section = own->ends[side], outwards = side ? SF_UP : SF_DOWN;
    const sf_section *end = &state->cut->sections[section];
    const sf_trail *trail = &state->parts->habits->trails[outwards][section];
    const int beyond = end->slice + (side ? 1 : -1) * trail->stroke_thickness;
    if (beyond < 0 || beyond >= slices || state->parts->goes_to[outwards][section] >= 0 ||
        end->area < 2 * SF_SPECK_PIXELS ||
        (double)end->area < SF_BLUNT_SHARE * (double)own->largest || trail->last < 0 ||
        is_meant_to_end(state, own, trail, outwards))
        return false;
    const sf_scan_evidence seen =
        scan ? sf_scan_beyond(state->arena, scan, state->cut, end, beyond) : (sf_scan_evidence){0};
    if (seen.is_given)
        return seen.contrast > SF_PLAIN_CONTRAST && seen.worst_loss < SF_GOES_ON_LOSS;
    return end->area == own->largest &&
           own->largest > 2 * state->cut->sections[own->ends[!side]].area;
}

/* A few voxels of each notable part, by which it is found again in the result. */
static bool keep_anchors(const checking *state, const part *parts, double least_voxels) {
    sf_stack *stack = state->stack;
    stack->anchors = malloc((size_t)state->cut->count * sizeof *stack->anchors);
    for (int i = 0; stack->anchors && i < state->cut->count; i++) {
        const int root = sf_sets_root(state->parts->parts, i);
        if ((double)parts[root].voxels < least_voxels || state->parts->is_loose[i])
            continue;
        sf_anchor *anchor = &stack->anchors[stack->anchor_count++];
        *anchor = (sf_anchor){.part = root, .area = state->cut->sections[i].area};
        sf_section_voxel(state->cut, &state->cut->sections[i], anchor->at);
    }
    return stack->anchors;
}

bool sf_check_drawing(sf_arena *arena, const sf_parts *parts, int slices,
                      const slicefill_volume *scan, sf_stack *stack) {
    const sf_links *found = parts->habits->found;
    checking state = {arena, parts, found, &found->cut, stack, 0};
    for (const sf_stack_gap *gap = stack->gaps; gap < stack->gaps + stack->gap_count; gap++)
        if (gap->verdict == SLICEFILL_GAP_FILL)
            state.hidden_voxels += sf_gap_voxels(gap);
    double drawn_voxels = 0;
    for (int level = 0; level < found->cut.level_count; level++) {
        check_loose_sections(&state, level);
        drawn_voxels += (double)found->cut.levels[level].area;
    }
    for (int i = 0; i < found->cut.count; i++)
        if (is_dent(&state, i))
            add(&state, SF_FOUND_DENT, 0.6f, &found->cut.sections[i]);
    if (state.hidden_voxels == 0)
        return !stack->findings.is_incomplete;
    for (int i = 0; i < found->count; i++)
        check_join(&state, &found->links[i]);
    check_overlap(&state);
    const part *sums = sum_up_parts(&state);
    const double notable = SF_NOTABLE_SHARE * drawn_voxels;
    for (const part *own = sums; own < sums + found->cut.count; own++)
        for (int side = 0; side < 2 && own->has_gap && (double)own->voxels >= notable; side++)
            if (is_blunt(&state, own, side, slices, scan))
                add(&state, SF_FOUND_BLUNT_END, 0.3f, &found->cut.sections[own->ends[side]]);
    return keep_anchors(&state, sums, notable) && !stack->findings.is_incomplete;
}

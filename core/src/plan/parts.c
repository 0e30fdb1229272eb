#include "plan/parts.h"

#include "plan/guards.h"
#include "plan/tuning.h"
#include "shapes/regions.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    sf_arena *arena;
    const sf_sections *cut;
    sf_settled settled;
    sf_parts parts;
    int capacity;
    int *level_of;  /* by slice from the first; -1 without sections */
    int *crossings; /* by slice from the first: joins that start there, less those that end */
    int *
        reach[2]; /* by direction and part: its outermost slice; NULL if parts share their slices */
} following;

static int from_first(const following *state, int slice) {
    return slice - state->cut->levels[0].slice;
}

static void add_member(following *state, sf_member member) {
    sf_parts *parts = &state->parts;
    if (parts->member_count == state->capacity) {
        state->capacity *= 2;
        sf_member *larger = SF_NEW(state->arena, sf_member, (size_t)state->capacity);
        parts->members =
            memcpy(larger, parts->members, (size_t)parts->member_count * sizeof member);
    }
    parts->members[parts->member_count++] = member;
    if (member.is_refused || member.section < 0)
        return;
    int *to = &parts->goes_to[member.side][member.section];
    const int own = member.slices[member.side], other = member.slices[!member.side];
    if (*to < 0 || abs(other - own) < abs(*to - own))
        *to = other;
    parts->is_loose[member.section] = false;
}

/* Whatever a final slice has within `box` takes the place of a join that would pass it. */
static void add_final_sections(following *state, int low, int high, int side, sf_box box) {
    const sf_section_map *map = &state->parts.habits->found->map;
    const int level = state->level_of[from_first(state, side ? high : low)];
    const int count = level < 0 ? 0 : sf_section_map_find(map, level, box);
    for (int i = 0; i < sf_max(count, 1); i++)
        add_member(state, (sf_member){{low, high}, false, side, count ? map->found[i] : -1});
}

/* Either section may be -1. */
static void join(following *state, int low, int high, const int sections[2]) {
    sf_box box = {0};
    for (int side = 0; side < 2; side++)
        if (sections[side] >= 0)
            box = sf_box_union(box, state->cut->sections[sections[side]].box);
    state->crossings[from_first(state, low)]++;
    state->crossings[from_first(state, high)]--;
    for (int from = low, to; from < high; from = to) {
        to = state->settled.is_final ? from + 1 : high;
        while (to < high && !state->settled.is_final[to])
            to++;
        for (int side = 0; side < 2; side++)
            if (side ? to < high : from > low)
                add_final_sections(state, from, to, side, box);
            else if (sections[side] >= 0)
                add_member(state, (sf_member){{from, to}, false, side, sections[side]});
    }
    if (sections[0] >= 0 && sections[1] >= 0)
        sf_sets_join(state->parts.parts, sections[0], sections[1]);
}

static void join_link(following *state, const sf_link *link) {
    const int low = state->cut->sections[link->ends[0]].slice;
    join(state, low, low + link->step, link->ends);
}

bool sf_is_speck(const sf_parts *parts, int section) {
    const int64_t area = parts->habits->found->cut.sections[section].area;
    return !parts->habits->found->cut.is_by_slice && parts->is_loose[section] &&
           area < SF_SPECK_PIXELS && 2 * area < parts->habits->largest;
}

bool sf_level_is_drawn(const sf_parts *parts, int level) {
    const sf_level *own = &parts->habits->found->cut.levels[level];
    for (int section = own->first; section < own->end; section++)
        if (!sf_is_speck(parts, section))
            return true;
    return false;
}

/* Neither end goes on in the link's direction, and neither is a slip. */
static bool is_open(const sf_parts *parts, const sf_link *link) {
    for (int side = 0; side < 2; side++)
        if (parts->goes_to[side][link->ends[side]] >= 0 || sf_is_speck(parts, link->ends[side]))
            return false;
    return link->step > 1;
}

static bool is_spanned(const following *state, int low, int high) {
    for (int slice = low + 1; slice < high && !state->settled.joins_all; slice++)
        if (!state->settled.is_spanned || !state->settled.is_spanned[slice])
            return false;
    return true;
}

/* A regular step, across which some regions end and others begin, as in a scattered target volume.
 */
static bool is_regular_change(const following *state, const sf_level *low, const sf_level *high) {
    const sf_links *found = state->parts.habits->found;
    const sf_level *first = state->cut->levels, *last = first + state->cut->level_count - 1;
    const int step = high->slice - low->slice;
    if (high != low + 1 || step > SF_LONGEST_PLAIN_STEP || (low == first && high == last))
        return false;
    for (int section = low->first; section < low->end; section++) {
        const int link = found->likeliest[SF_UP][section];
        if (link >= 0 && found->links[link].scan_objects)
            return false;
    }
    return (low == first || sf_is_in_beat(low->slice - low[-1].slice, step)) &&
           (high == last || sf_is_in_beat(high[1].slice - high->slice, step));
}

static void add_whole_levels(following *state, const sf_level *low, const sf_level *high) {
    const bool is_known = is_spanned(state, low->slice, high->slice);
    const bool is_joined = is_known || is_regular_change(state, low, high);
    state->parts.changes_above[low - state->cut->levels] = is_joined && !is_known;
    for (int side = 0; side < 2; side++)
        for (int section = (side ? high : low)->first; section < (side ? high : low)->end;
             section++)
            if (is_joined) {
                join(state, low->slice, high->slice,
                     (int[]){side ? -1 : section, side ? section : -1});
                sf_sets_join(state->parts.parts, low->first, section);
            } else {
                add_member(state, (sf_member){{low->slice, high->slice}, true, side, section});
            }
}

/* Where no part gets from one drawn slice to the next, the whole of both is one gap. */
static void add_bare_stretches(following *state) {
    const sf_sections *cut = state->cut;
    int crossing = 0, last = -1;
    bool is_bare = false;
    for (int level = 0; level < cut->level_count; level++) {
        const sf_level *own = &cut->levels[level];
        const bool is_drawn = sf_level_is_drawn(&state->parts, level);
        crossing += state->crossings[from_first(state, own->slice)];
        if (!is_drawn)
            continue;
        if (is_bare && (own->slice > cut->levels[last].slice + 1 || cut->is_by_slice))
            add_whole_levels(state, &cut->levels[last], own);
        is_bare = !crossing;
        last = level;
    }
}

static int sooner(int own, int a, int b) {
    return a < 0 || (b >= 0 && abs(b - own) < abs(a - own)) ? b : a;
}

/* Where parts are drawn on slices of their own, two share one only by chance. */
static void find_reaches(following *state) {
    if (state->parts.habits->label.label_passing_share < SF_OWN_SLICES_SHARE)
        return;
    const int count = state->cut->count;
    for (int side = 0; side < 2; side++) {
        state->reach[side] = SF_NEW(state->arena, int, (size_t)count);
        for (int n = 0; n < count; n++) {
            const int i = side == SF_UP ? n : count - 1 - n;
            state->reach[side][sf_sets_root(state->parts.parts, i)] = state->cut->sections[i].slice;
        }
    }
}

static bool may_end_before(const following *state, int section, int side, int slice) {
    if (!state->reach[side])
        return true;
    const int outermost = state->reach[side][sf_sets_root(state->parts.parts, section)];
    return side == SF_UP ? slice <= outermost : slice >= outermost;
}

/* A section with no partner ends somewhere before the next slice that was drawn for it. That is
 * where the sections go that have been drawn on the same slices as it. `by_origin` is scratch: by
 * the slice that sections come from, the soonest that they go to. */
static void add_loose_ends(following *state, const sf_level *level, int side, int *const goes_to[2],
                           int *by_origin) {
    const int *to = goes_to[side], *from = goes_to[!side];
    const sf_trail *trails = state->parts.habits->trails[side];
    int of_any = -1, of_new = -1;
    for (int i = level->first; i < level->end; i++)
        if (from[i] >= 0)
            by_origin[from_first(state, from[i])] = -1;
    for (int i = level->first; i < level->end; i++) {
        int *own = from[i] < 0 ? &of_new : &by_origin[from_first(state, from[i])];
        *own = sooner(level->slice, *own, to[i]);
        of_any = sooner(level->slice, of_any, to[i]);
    }
    for (int i = level->first; i < level->end; i++) {
        if (to[i] >= 0)
            continue;
        int next = from[i] < 0 ? of_any : by_origin[from_first(state, from[i])];
        if (next < 0 && trails[i].thickness == trails[i].stroke_thickness)
            next = of_new;
        if (next >= 0 && may_end_before(state, i, side, next))
            add_member(state, (sf_member){{sf_min(level->slice, next), sf_max(level->slice, next)},
                                          false,
                                          side,
                                          i});
    }
}

static int by_gap(const void *a, const void *b) {
    const sf_member *x = a, *y = b;
    const int keys[][2] = {{x->slices[0], y->slices[0]},
                           {x->slices[1], y->slices[1]},
                           {x->is_refused, y->is_refused},
                           {x->side, y->side}};
    for (int i = 0; i < 4; i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] - keys[i][1];
    return x->section - y->section;
}

static void sort_members(sf_parts *parts) {
    const int count = parts->member_count;
    qsort(parts->members, (size_t)count, sizeof *parts->members, by_gap);
    parts->member_count = 0;
    for (int i = 0; i < count; i++)
        if (!i || by_gap(&parts->members[i], &parts->members[parts->member_count - 1]))
            parts->members[parts->member_count++] = parts->members[i];
}

static int *unset_numbers(sf_arena *arena, size_t count) {
    return memset(SF_NEW(arena, int, count), -1, count * sizeof(int));
}

sf_parts sf_parts_follow(sf_arena *arena, const sf_habits *habits, sf_settled settled) {
    const sf_links *found = habits->found;
    const sf_sections *cut = &found->cut;
    const size_t sections = (size_t)cut->count;
    const size_t slices =
        (size_t)(cut->levels[cut->level_count - 1].slice - cut->levels[0].slice) + 1;
    following state = {
        .arena = arena,
        .cut = cut,
        .settled = settled,
        .parts = {.habits = habits,
                  .members = SF_NEW(arena, sf_member, 4 * sections),
                  .goes_to = {unset_numbers(arena, sections), unset_numbers(arena, sections)},
                  .is_loose = memset(SF_NEW(arena, bool, sections), true, sections),
                  .parts = sf_sets_create(arena, cut->count),
                  .changes_above = SF_ZEROED(arena, bool, (size_t)cut->level_count)},
        .capacity = 4 * cut->count,
        .level_of = unset_numbers(arena, slices),
        .crossings = SF_ZEROED(arena, int, slices)};
    sf_parts *parts = &state.parts;
    for (int level = 0; level < cut->level_count; level++)
        state.level_of[from_first(&state, cut->levels[level].slice)] = level;
    const sf_link *links = found->links, *end = links + found->count;
    for (const sf_link *link = links; link < end; link++)
        if (link->is_taken)
            join_link(&state, link);
    for (const sf_link *link = links; link < end; link++)
        if (is_open(parts, link) &&
            ((settled.joins_all && link->overlap) ||
             sf_passages_connect(arena, &settled.passages, cut, sf_link_end(found, link, 0),
                                 sf_link_end(found, link, 1))))
            join_link(&state, link);

    find_reaches(&state);
    int *linked[2], *by_origin = SF_NEW(arena, int, slices);
    for (int side = 0; side < 2; side++)
        linked[side] =
            memcpy(SF_NEW(arena, int, sections), parts->goes_to[side], sections * sizeof(int));
    for (const sf_level *level = cut->levels; level < cut->levels + cut->level_count; level++)
        for (int side = 0; side < 2; side++)
            add_loose_ends(&state, level, side, linked, by_origin);
    add_bare_stretches(&state);

    /* A near miss is listed too, so that it can be reported and overridden. */
    for (const sf_link *link = links; link < end; link++)
        for (int side = 0; side < 2 && (link->logit > SF_DOUBTFUL_LOGIT || link->scan_objects) &&
                           is_open(parts, link);
             side++)
            add_member(&state, (sf_member){{cut->sections[link->ends[0]].slice,
                                            cut->sections[link->ends[1]].slice},
                                           true,
                                           side,
                                           link->ends[side]});
    sort_members(parts);
    return *parts;
}

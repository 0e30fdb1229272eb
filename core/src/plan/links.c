#include "plan/links.h"

#include "plan/tuning.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    sf_arena *arena;
    sf_links *found;
    bool is_solid;
    int capacity;
    float label_size;   /* the diagonal of its box, in the unit of `pixel` */
    float *radii;       /* by section */
    sf_link *on_level;  /* room for one section's links to one slice */
    int *covered_on[2]; /* by direction and section: the step at which it is covered */
} searching;

static void add_link(searching *state, sf_link link) {
    sf_links *found = state->found;
    if (found->count == state->capacity) {
        state->capacity *= 2;
        sf_link *larger = SF_NEW(state->arena, sf_link, (size_t)state->capacity);
        found->links = memcpy(larger, found->links, (size_t)found->count * sizeof link);
    }
    found->links[found->count++] = link;
}

static sf_link link_between(const searching *state, int low, int high) {
    const sf_links *found = state->found;
    const sf_section *a = &found->cut.sections[low], *b = &found->cut.sections[high];
    sf_link link = {{low, high}, b->slice - a->slice, .overlap = sf_section_overlap(a, b, 0, 0)};
    const float du = (float)sf_section_offset(a, b, 0) * found->pixel[0];
    const float dv = (float)sf_section_offset(a, b, 1) * found->pixel[1];
    const float ra = state->radii[low], rb = state->radii[high];
    const float leeway = (ra + rb + 0.5f * found->slice_spacing * (float)link.step + 1) / 2;
    const float alike =
        sf_minf(ra, rb) / sf_maxf(ra, rb) / (1 + (du * du + dv * dv) / (leeway * leeway));
    link.affinity = ((float)link.overlap / sqrtf((float)a->area * (float)b->area) + alike / 2) /
                    (1 + 0.02f * (float)link.step);
    return link;
}

/* The box in which a section may have a partner on a level: wide where there are few to try. */
static sf_box reach_of(const searching *state, int from, const sf_level *level) {
    const sf_links *found = state->found;
    const sf_section *section = &found->cut.sections[from];
    const float count = (float)(level->end - level->first);
    const float gap = found->slice_spacing * (float)abs(level->slice - section->slice);
    const float near = sf_minf(2 + gap, state->label_size / (2 * sqrtf(count)));
    const float reach = sf_maxf(near, state->label_size / count);
    return sf_box_grow(section->box, (int)ceilf(reach / found->pixel[0]),
                       (int)ceilf(reach / found->pixel[1]));
}

static int levels_to_search(const searching *state, const sf_section *section) {
    if (state->found->cut.is_by_slice)
        return 1;
    if (section->area >= SF_SPECK_PIXELS)
        return SF_MOST_SLICES_PASSED + 1;
    return state->is_solid ? 1 : SF_SPECK_SLICES_PASSED + 1;
}

/* Goes from slice to slice until the section is covered, or well past a good partner. From each it
 * takes the best, unless that is far worse than one before. */
static void search_from(searching *state, int from, int direction) {
    const sf_links *found = state->found;
    const sf_section *section = &found->cut.sections[from];
    const float good_affinity = 0.4f;
    float best = 0;
    int last_step = SLICEFILL_MAX_SIZE;
    state->covered_on[direction][from] = SLICEFILL_MAX_SIZE;
    for (int passed = 1; passed <= levels_to_search(state, section); passed++) {
        const int level = section->level + (direction == SF_UP ? passed : -passed);
        if (level < 0 || level >= found->cut.level_count)
            return;
        const int step = abs(found->cut.levels[level].slice - section->slice);
        if (step > last_step)
            return;
        const int count = sf_section_map_find(&found->map, level,
                                              reach_of(state, from, &found->cut.levels[level]));
        float best_here = 0;
        int64_t covered = 0;
        for (int i = 0; i < count; i++) {
            const int other = found->map.found[i];
            state->on_level[i] = link_between(state, sf_min(from, other), sf_max(from, other));
            best_here = sf_maxf(best_here, state->on_level[i].affinity);
            covered += state->on_level[i].overlap;
        }
        const bool is_covered = (float)covered >= SF_COVERED_SHARE * (float)section->area;
        for (int i = 0; i < count && (2 * best_here > best || is_covered); i++)
            if (state->on_level[i].affinity == best_here)
                add_link(state, state->on_level[i]);
        if (is_covered) {
            state->covered_on[direction][from] = step;
            return;
        }
        if (best_here > sf_maxf(best, good_affinity))
            last_step = 2 * step + 4;
        best = sf_maxf(best, best_here);
    }
}

static int by_step(const void *a, const void *b) {
    const sf_link *x = a, *y = b;
    if (x->step != y->step)
        return x->step - y->step;
    return x->ends[0] != y->ends[0] ? x->ends[0] - y->ends[0] : x->ends[1] - y->ends[1];
}

/* Drops what was found from both ends, and what passes a slice that covers one of its ends. */
static void sift(const searching *state) {
    sf_links *found = state->found;
    int count = 0;
    for (int i = 0; i < found->count; i++) {
        const sf_link *link = &found->links[i];
        if (link->step <= state->covered_on[SF_UP][link->ends[0]] &&
            link->step <= state->covered_on[SF_DOWN][link->ends[1]])
            found->links[count++] = *link;
    }
    qsort(found->links, (size_t)count, sizeof *found->links, by_step);
    found->count = 0;
    for (int i = 0; i < count; i++)
        if (!found->count || by_step(&found->links[i], &found->links[found->count - 1]))
            found->links[found->count++] = found->links[i];
}

/* What one section has met so far, on the slice at `step` and on those before it. */
typedef struct {
    int step;
    float affinity, nearer;
    int64_t overlap, covered;
} met;

static void compare_with_rivals(sf_arena *arena, sf_links *found, int side) {
    const size_t sections = (size_t)found->cut.count;
    int *likeliest = found->likeliest[side] = SF_NEW(arena, int, sections);
    memset(likeliest, -1, sections * sizeof *likeliest);
    met *so_far = SF_ZEROED(arena, met, sections);
    for (int i = 0; i < found->count; i++) {
        sf_link *link = &found->links[i];
        met *own = &so_far[link->ends[side]];
        if (link->step > own->step)
            *own = (met){link->step, own->affinity, own->affinity, 0,
                         own->overlap > own->covered ? own->overlap : own->covered};
        link->nearer[side] = own->nearer;
        link->covered[side] = (float)own->covered / (float)sf_link_end(found, link, side)->area;
        own->overlap += link->overlap;
        if (link->affinity > own->affinity) {
            own->affinity = link->affinity;
            likeliest[link->ends[side]] = i;
        }
    }
}

sf_links *sf_links_find(sf_arena *arena, sf_sections given, const double spacing[3],
                        bool is_solid) {
    sf_links *found = SF_ZEROED(arena, sf_links, 1);
    found->cut = given;
    const sf_sections *cut = &found->cut;
    const size_t sections = (size_t)cut->count;
    const double unit = fmin(spacing[cut->plane[0]], spacing[cut->plane[1]]);
    found->unit_mm = (float)unit;
    found->slice_spacing = (float)(spacing[cut->axis] / unit);
    for (int i = 0; i < 2; i++)
        found->pixel[i] = (float)(spacing[cut->plane[i]] / unit);
    found->map = sf_section_map_create(arena, cut);
    searching state = {arena,
                       found,
                       is_solid,
                       .capacity = 2 * cut->count + 1,
                       .radii = SF_NEW(arena, float, sections),
                       .covered_on = {SF_NEW(arena, int, sections), SF_NEW(arena, int, sections)}};
    sf_box box = {0};
    int most_on_level = 0;
    for (int level = 0; level < cut->level_count; level++) {
        box = sf_box_union(box, found->map.levels[level].box);
        most_on_level = sf_max(most_on_level, cut->levels[level].end - cut->levels[level].first);
    }
    state.label_size = hypotf((float)sf_box_width(box) * found->pixel[0],
                              (float)sf_box_height(box) * found->pixel[1]);
    state.on_level = SF_NEW(arena, sf_link, (size_t)most_on_level);
    for (int i = 0; i < cut->count; i++)
        state.radii[i] = sf_section_radius(found, &cut->sections[i]);
    found->links = SF_NEW(arena, sf_link, (size_t)state.capacity);
    found->count = 0;
    for (int i = 0; i < cut->count; i++)
        for (int direction = 0; direction < 2; direction++)
            search_from(&state, i, direction);
    sift(&state);
    for (int side = 0; side < 2; side++)
        compare_with_rivals(arena, found, side);
    return found;
}

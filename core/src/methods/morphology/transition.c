#include "methods/morphology/transition.h"

#include "methods/morphology/alignment.h"
#include "methods/morphology/growth.h"
#include "shapes/matching.h"

#include <stdlib.h>
#include <string.h>

#define TURN_SCORE (SF_CERTAIN / SF_LAST_TURN)

typedef struct {
    sf_regions regions;
    int *group_of; /* by region */
    sf_mask core;
    sf_growth growth;
} gap_side;

struct sf_transition {
    const sf_job *job;
    gap_side sides[2]; /* lower, higher */
    sf_shift *shifts;  /* by group */
    bool has_odd_shift;
};

/* Sets up both sides, with empty cores. Regions that do not overlap are paired if they are
 * no further apart than the gap is thick. */
static sf_matching match_sides(const sf_job *job, const sf_mask drawn[2], gap_side sides[2]) {
    const float reach = sf_job_length(job);
    const sf_matching matching =
        sf_match(job->scratch, drawn[0], drawn[1], job->pixel, reach, false);
    const int lows = matching.regions[0].count;
    int *group_of = SF_NEW(job->scratch, int, (size_t)(lows + matching.regions[1].count));
    for (int group = 0; group < matching.count; group++)
        for (int i = matching.groups[group].first_member; i >= 0; i = matching.next_member[i])
            group_of[i] = group;
    for (int i = 0; i < 2; i++)
        sides[i] =
            (gap_side){.regions = matching.regions[i],
                       .group_of = group_of + i * lows,
                       .core = sf_mask_create(job->scratch, sf_box_grow(drawn[i].box, 1, 1))};
    return matching;
}

/* One cluster for each group. */
static sf_span_cluster *gather_clusters(sf_arena *arena, const gap_side *side, int group_count) {
    const sf_regions *all = &side->regions;
    sf_span_cluster *clusters = SF_ZEROED(arena, sf_span_cluster, (size_t)group_count);
    for (int i = 0; i < all->count; i++)
        clusters[side->group_of[i]].region_count++;
    for (int i = 0; i < all->span_count; i++)
        clusters[side->group_of[all->spans[i].region]].span_count++;
    sf_span *spans = SF_NEW(arena, sf_span, (size_t)all->span_count);
    bool *touched = SF_ZEROED(arena, bool, (size_t)all->count);
    for (sf_span_cluster *cluster = clusters; cluster < clusters + group_count; cluster++) {
        cluster->touched = touched;
        cluster->spans = spans;
        spans += cluster->span_count;
        cluster->span_count = 0;
    }
    for (int i = 0; i < all->span_count; i++) {
        sf_span_cluster *cluster = &clusters[side->group_of[all->spans[i].region]];
        cluster->spans[cluster->span_count++] = all->spans[i];
    }
    return clusters;
}

static void paint_row(sf_mask mask, int u, int v, int count) {
    memset(mask.pixels + sf_box_index(mask.box, u, v), 1, (size_t)count);
}

/* A region that shares nothing shrinks to its pixels nearest its centroid: to all of them, since a
 * choice among equals would depend on the orientation. */
static void seed_core(gap_side *side, int index, const float pixel[2]) {
    const sf_region *region = &side->regions.regions[index];
    const sf_span *spans = side->regions.spans;
    double nearest = INFINITY;
    for (int painting = 0; painting < 2; painting++) {
        for (int i = region->first_span; i >= 0; i = spans[i].next) {
            const double dv = (double)(spans[i].v * region->area - region->sum[1]) * pixel[1];
            for (int u = spans[i].u0; u < spans[i].u1; u++) {
                const double du = (double)(u * region->area - region->sum[0]) * pixel[0];
                const double square = du * du + dv * dv;
                nearest = square < nearest ? square : nearest;
                if (painting && square == nearest)
                    paint_row(side->core, u, spans[i].v, 1);
            }
        }
    }
}

static void find_cores(sf_transition *transition, const sf_matching *matching) {
    sf_arena *arena = transition->job->scratch;
    const sf_arena_mark mark = arena->top;
    gap_side *sides = transition->sides;
    sf_span_cluster *clusters[2];
    bool *has_core[2];
    for (int i = 0; i < 2; i++) {
        clusters[i] = gather_clusters(arena, &sides[i], matching->count);
        has_core[i] = SF_ZEROED(arena, bool, (size_t)sides[i].regions.count);
    }
    sf_shared_span *shared =
        SF_NEW(arena, sf_shared_span,
               (size_t)sides[0].regions.span_count + (size_t)sides[1].regions.span_count);
    for (int group = 0; group < matching->count; group++) {
        const sf_span_cluster pair[2] = {clusters[0][group], clusters[1][group]};
        if (!pair[0].region_count || !pair[1].region_count)
            continue;
        const sf_shift shift = sf_span_clusters_align(arena, pair, matching->groups[group].sides);
        transition->shifts[group] = shift;
        transition->has_odd_shift |= shift.u % 2 || shift.v % 2;
        const int count = sf_span_clusters_intersect(pair, shift, shared);
        for (const sf_shared_span *span = shared; span < shared + count; span++) {
            for (int i = 0; i < 2; i++) {
                paint_row(sides[i].core, span->u0 + i * shift.u, span->v + i * shift.v,
                          span->u1 - span->u0);
                has_core[i][span->regions[i]] = true;
            }
        }
    }
    for (int i = 0; i < 2; i++)
        for (int region = 0; region < sides[i].regions.count; region++)
            if (!has_core[i][region])
                seed_core(&sides[i], region, transition->job->pixel);
    arena->top = mark;
}

sf_transition *sf_transition_create(const sf_job *job, const sf_mask drawn[2]) {
    sf_arena *arena = job->scratch;
    sf_transition *transition = SF_ZEROED(arena, sf_transition, 1);
    transition->job = job;
    gap_side *sides = transition->sides;
    const sf_matching matching = match_sides(job, drawn, sides);
    transition->shifts = SF_ZEROED(arena, sf_shift, (size_t)matching.count);
    find_cores(transition, &matching);
    for (int i = 0; i < 2; i++) {
        const sf_mask core = sides[i].core, lobes = sf_mask_crop(arena, drawn[i], core.box);
        for (size_t at = 0, area = sf_box_area(core.box); at < area; at++)
            lobes.pixels[at] ^= core.pixels[at];
        sides[i].growth = sf_growth_find(arena, core, lobes, job->pixel);
    }
    return transition;
}

/* How far a shift has come after `done` of `steps`. Half a pixel rounds towards the nearer drawn
 * slice, and on the middle slice towards side `tie`. */
static int travelled(int shift, int done, int steps, int tie) {
    const bool up = 2 * done == steps ? tie : 2 * done > steps;
    const int64_t length = (2 * (int64_t)abs(shift) * done + steps - !up) / (2 * steps);
    return (int)(shift < 0 ? -length : length);
}

/* Where the regions stand on one hidden slice, and how much of their lobes is there. */
typedef struct {
    sf_shift *moves[2]; /* by side and region, from where it was drawn */
    int last_turns[2];  /* by side */
    sf_box box;
} pose;

static pose find_pose(const sf_transition *transition, int done, int steps, int tie) {
    pose found = {
        .last_turns = {(steps - done) * SF_LAST_TURN / steps, done * SF_LAST_TURN / steps}};
    for (int i = 0; i < 2; i++) {
        const gap_side *side = &transition->sides[i];
        found.moves[i] = SF_NEW(transition->job->scratch, sf_shift, (size_t)side->regions.count);
        for (int region = 0; region < side->regions.count; region++) {
            const sf_shift shift = transition->shifts[side->group_of[region]];
            const sf_shift move = {travelled(shift.u, done, steps, tie) - i * shift.u,
                                   travelled(shift.v, done, steps, tie) - i * shift.v};
            const sf_box moved = sf_box_move(side->regions.regions[region].box, move.u, move.v);
            found.moves[i][region] = move;
            found.box = sf_box_union(found.box, moved);
        }
    }
    return found;
}

static SF_VECTORISED(void, paint_side,
                     (const gap_side *side, const sf_shift *moves, int last_turn, sf_field scores),
                     (side, moves, last_turn, scores)) {
    const float threshold = (float)last_turn + 0.5f;
    for (int i = 0; i < side->regions.span_count; i++) {
        const sf_span span = side->regions.spans[i];
        const sf_shift move = moves[span.region];
        const size_t from = sf_box_index(side->core.box, span.u0, span.v);
        const uint8_t *core = side->core.pixels + from;
        const int16_t *turns = side->growth.turns + from;
        float *row = scores.values + sf_box_index(scores.box, span.u0 + move.u, span.v + move.v);
        for (int u = 0; u < span.u1 - span.u0; u++)
            row[u] = sf_minf(row[u], core[u] ? -SF_CERTAIN : (turns[u] - threshold) * TURN_SCORE);
    }
}

static sf_field paint_pose(const sf_transition *transition, pose placed, sf_box box) {
    sf_field scores = sf_field_constant(transition->job->scratch, box, SF_CERTAIN);
    for (int i = 0; i < 2; i++)
        paint_side(&transition->sides[i], placed.moves[i], placed.last_turns[i], scores);
    return scores;
}

sf_field sf_transition_scores(const sf_transition *transition, int slice) {
    const sf_job *job = transition->job;
    const sf_share share = sf_job_share(job, slice);
    const int done = share.done, steps = share.steps;
    const pose lower = find_pose(transition, done, steps, 0);
    if (2 * done != steps || !transition->has_odd_shift)
        return paint_pose(transition, lower, lower.box);

    /* Halfway along an odd shift, neither rounding may be preferred. A tie between the two counts
     * as inside, or a thin line would vanish. */
    const pose higher = find_pose(transition, done, steps, 1);
    const sf_box box = sf_box_union(lower.box, higher.box);
    const sf_field scores = paint_pose(transition, lower, box);
    const sf_field other = paint_pose(transition, higher, box);
    for (size_t at = 0; at < sf_box_area(box); at++) {
        const float mean = (scores.values[at] + other.values[at]) / 2;
        scores.values[at] = mean == 0 ? -TURN_SCORE / 2 : mean;
    }
    return scores;
}

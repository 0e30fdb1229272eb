#include "shapes/matching.h"

#include <stdlib.h>

/* A region that overlaps nothing on the other side. */
typedef struct {
    int member;
    double u, v, radius; /* its centre and that of a disc of its area, in the unit of `pixel` */
    double best;
    int nearest; /* -1 if there is none, or a tie */
} loose;

static int by_v(const void *a, const void *b) {
    double x = ((const loose *)a)->v, y = ((const loose *)b)->v;
    return (x > y) - (x < y);
}

static int list_loose(const sf_regions *side, int first_member, const bool *linked,
                      const float pixel[2], loose *list) {
    int count = 0;
    for (int i = 0; i < side->count; i++) {
        const sf_region *region = &side->regions[i];
        const double area = (double)region->area;
        if (!linked[first_member + i])
            list[count++] = (loose){first_member + i,
                                    pixel[0] * (double)region->sum[0] / area,
                                    pixel[1] * (double)region->sum[1] / area,
                                    sqrt(area * pixel[0] * pixel[1] / M_PI),
                                    INFINITY,
                                    -1};
    }
    qsort(list, (size_t)count, sizeof *list, by_v);
    return count;
}

/* Searches outwards from each region's own row, until no nearer one is possible. A tie finds none,
 * since any way to break it would depend on the orientation. */
static void find_nearest(loose *from, int from_count, const loose *to, int to_count) {
    const double tie = 1e-6;
    for (int i = 0, start = 0; i < from_count; i++) {
        loose *region = &from[i];
        while (start < to_count && to[start].v < region->v)
            start++;
        for (int direction = -1; direction < 2; direction += 2)
            for (int j = start - (direction < 0); j >= 0 && j < to_count; j += direction) {
                if (fabs(to[j].v - region->v) > region->best + tie)
                    break;
                double du = to[j].u - region->u, dv = to[j].v - region->v;
                double cost = sqrt(du * du + dv * dv) + 2 * fabs(to[j].radius - region->radius);
                if (cost < region->best + tie)
                    region->nearest = cost < region->best - tie ? j : -1;
                region->best = fmin(region->best, cost);
            }
    }
}

static void pair_loose(sf_arena *arena, const sf_regions sides[2], const bool *linked,
                       const float pixel[2], float reach, bool all_continue, int *parents) {
    loose *low = SF_NEW(arena, loose, (size_t)sides[0].count);
    loose *high = SF_NEW(arena, loose, (size_t)sides[1].count);
    const int low_count = list_loose(&sides[0], 0, linked, pixel, low);
    const int high_count = list_loose(&sides[1], sides[0].count, linked, pixel, high);
    find_nearest(low, low_count, high, high_count);
    find_nearest(high, high_count, low, low_count);
    all_continue &= sides[0].count == sides[1].count;
    for (int i = 0; i < low_count; i++) {
        if (low[i].nearest < 0 || high[low[i].nearest].nearest != i)
            continue;
        const loose *a = &low[i], *b = &high[a->nearest];
        const double apart = hypot(a->u - b->u, a->v - b->v) - a->radius - b->radius;
        const bool alike = fmax(a->radius, b->radius) < 2.01 * fmin(a->radius, b->radius);
        if (apart < reach || (all_continue && (alike || sides[0].count == 1)))
            sf_sets_join(parents, a->member, b->member);
    }
}

sf_matching sf_match(sf_arena *arena, sf_mask low, sf_mask high, const float pixel[2], float reach,
                     bool all_continue) {
    sf_matching matching = {.regions = {sf_regions_find(arena, low), sf_regions_find(arena, high)}};
    const sf_regions *sides = matching.regions;
    const int low_count = sides[0].count, members = low_count + sides[1].count;
    int *parents = sf_sets_create(arena, members), contact_count = 0;
    bool *linked = SF_ZEROED(arena, bool, (size_t)members);
    const sf_contact *contacts = sf_regions_contacts(arena, &sides[0], &sides[1], &contact_count);
    for (int i = 0; i < contact_count; i++) {
        linked[contacts[i].a] = linked[low_count + contacts[i].b] = true;
        sf_sets_join(parents, contacts[i].a, low_count + contacts[i].b);
    }
    pair_loose(arena, sides, linked, pixel, reach, all_continue, parents);

    int *group_of = SF_NEW(arena, int, (size_t)members);
    matching.groups = SF_ZEROED(arena, sf_group, (size_t)members);
    matching.next_member = SF_NEW(arena, int, (size_t)members);
    for (int member = 0; member < members; member++) {
        const int root = sf_sets_root(parents, member), side = member >= low_count;
        group_of[member] = root == member ? matching.count++ : group_of[root];
        sf_group *group = &matching.groups[group_of[member]];
        matching.next_member[member] = root == member ? -1 : group->first_member;
        group->first_member = member;
        const sf_region *region = &sides[side].regions[member - side * low_count];
        sf_region *total = &group->sides[side];
        total->box = sf_box_union(total->box, region->box);
        total->area += region->area;
        total->sum[0] += region->sum[0];
        total->sum[1] += region->sum[1];
    }
    return matching;
}

sf_mask sf_group_mask(sf_arena *arena, const sf_matching *matching, int group, int side) {
    const int low_count = matching->regions[0].count;
    sf_mask mask = sf_mask_create(arena, matching->groups[group].sides[side].box);
    for (int i = matching->groups[group].first_member; i >= 0; i = matching->next_member[i])
        if ((i >= low_count) == side)
            sf_region_paint(&matching->regions[side], i - side * low_count, mask);
    return mask;
}

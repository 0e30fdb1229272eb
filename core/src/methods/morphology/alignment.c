#include "methods/morphology/alignment.h"

#include <stdlib.h>

/* The climb starts with steps of FIRST_STEP pixels. Its rounds are bounded, so that its time is
 * linear in the spans. */
enum { FIRST_STEP = 2, MOST_ROUNDS = 48 };

int sf_span_clusters_intersect(const sf_span_cluster pair[2], sf_shift shift,
                               sf_shared_span *shared) {
    const sf_span *low = pair[0].spans, *low_end = low + pair[0].span_count;
    const sf_span *high = pair[1].spans, *high_end = high + pair[1].span_count;
    int count = 0;
    while (low < low_end && high < high_end) {
        const int v = high->v - shift.v, end = high->u1 - shift.u;
        const int u0 = sf_max(low->u0, high->u0 - shift.u), u1 = sf_min(low->u1, end);
        if (low->v == v && u0 < u1)
            shared[count++] = (sf_shared_span){v, u0, u1, {low->region, high->region}};
        if (low->v < v || (low->v == v && low->u1 < end))
            low++;
        else
            high++;
    }
    return count;
}

static bool touches_every_region(const sf_span_cluster *cluster, int side,
                                 const sf_shared_span *shared, int count) {
    if (cluster->region_count == 1)
        return true;
    int touched = 0;
    for (int i = 0; i < count; i++) {
        touched += !cluster->touched[shared[i].regions[side]];
        cluster->touched[shared[i].regions[side]] = true;
    }
    for (int i = 0; i < count; i++)
        cluster->touched[shared[i].regions[side]] = false;
    return touched == cluster->region_count;
}

typedef struct {
    sf_shift shift;
    int64_t overlap; /* pixels; 0 if the shift leaves a region untouched */
} trial;

static trial try_shift(const sf_span_cluster pair[2], sf_shift shift, sf_shared_span *shared) {
    trial result = {shift, 0};
    const int count = sf_span_clusters_intersect(pair, shift, shared);
    if (touches_every_region(&pair[0], 0, shared, count) &&
        touches_every_region(&pair[1], 1, shared, count))
        for (int i = 0; i < count; i++)
            result.overlap += shared[i].u1 - shared[i].u0;
    return result;
}

/* Rounds halves away from zero. Whole and fractional parts are kept apart so that it is exact. */
static int centroid_difference(const sf_region pair[2], int axis) {
    const int64_t low = pair[0].area, high = pair[1].area, unit = low * high;
    const int64_t whole = pair[1].sum[axis] / high - pair[0].sum[axis] / low;
    const int64_t part = pair[1].sum[axis] % high * low - pair[0].sum[axis] % low * high;
    const int sign = part > 0 ? 1 : -1;
    const bool carries = 2 * llabs(part) > unit || (2 * llabs(part) == unit && whole * sign >= 0);
    return (int)whole + (carries ? sign : 0);
}

/* The best of the eight shifts `step` away. Where several tie, none may be preferred, so the answer
 * is the direction that they agree on. */
static trial best_neighbour(const sf_span_cluster pair[2], trial from, int step,
                            sf_shared_span *shared) {
    int64_t most = from.overlap;
    sf_shift votes = {0, 0};
    for (int dv = -1; dv <= 1; dv++) {
        for (int du = -1; du <= 1; du++) {
            if (!du && !dv)
                continue;
            sf_shift shift = {from.shift.u + du * step, from.shift.v + dv * step};
            int64_t overlap = try_shift(pair, shift, shared).overlap;
            if (overlap > most) {
                most = overlap;
                votes = (sf_shift){du, dv};
            } else if (overlap == most && most > from.overlap) {
                votes = (sf_shift){votes.u + du, votes.v + dv};
            }
        }
    }
    sf_shift shift = {from.shift.u + sf_clamp(votes.u, -1, 1) * step,
                      from.shift.v + sf_clamp(votes.v, -1, 1) * step};
    return votes.u || votes.v ? try_shift(pair, shift, shared) : from;
}

sf_shift sf_span_clusters_align(sf_arena *arena, const sf_span_cluster pair[2],
                                const sf_region totals[2]) {
    const sf_arena_mark mark = arena->top;
    sf_shared_span *shared =
        SF_NEW(arena, sf_shared_span, (size_t)pair[0].span_count + (size_t)pair[1].span_count);
    const sf_shift centring = {centroid_difference(totals, 0), centroid_difference(totals, 1)};
    const trial still = try_shift(pair, (sf_shift){0, 0}, shared);
    const trial centred = try_shift(pair, centring, shared);
    trial best = centred.overlap >= still.overlap ? centred : still;
    for (int round = 0, step = FIRST_STEP; round < MOST_ROUNDS && step > 0; round++) {
        trial next = best_neighbour(pair, best, step, shared);
        if (next.overlap > best.overlap)
            best = next;
        else
            step /= 2;
    }
    arena->top = mark;
    return best.shift;
}

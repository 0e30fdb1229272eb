#include "relations/patch.h"

#include "shapes/regions.h"

#include <stdlib.h>

static int in_scan_order(const void *a, const void *b) {
    const sf_strip *first = a, *second = b;
    return first->v != second->v ? first->v - second->v : first->u0 - second->u0;
}

/* Appends a strip that starts no earlier than the last one, and returns the new count. */
static size_t append(sf_strip *strips, size_t count, sf_strip next) {
    if (count && strips[count - 1].v == next.v && strips[count - 1].u1 >= next.u0) {
        strips[count - 1].u1 = sf_max(strips[count - 1].u1, next.u1);
        return count;
    }
    strips[count] = next;
    return count + 1;
}

sf_patch sf_patch_of(sf_strip *strips, size_t count) {
    size_t sorted = 1, joined = 0;
    while (sorted < count && in_scan_order(&strips[sorted - 1], &strips[sorted]) < 0)
        sorted++;
    if (sorted < count)
        qsort(strips, count, sizeof *strips, in_scan_order);
    for (size_t i = 0; i < count; i++)
        joined = append(strips, joined, strips[i]);
    return (sf_patch){strips, joined};
}

int64_t sf_patch_area(sf_patch patch) {
    int64_t area = 0;
    for (size_t i = 0; i < patch.count; i++)
        area += patch.strips[i].u1 - patch.strips[i].u0;
    return area;
}

/* Steps through the strips of `b` that meet each of `a`, once that is moved by `dv` rows and
 * lengthened by `du` pixels at both ends. */
typedef struct {
    sf_patch a, b;
    int du, dv;
    size_t i, j;   /* the two that meet */
    size_t passed; /* strips of `b` that lie before the ith of `a` */
    bool has_begun;
} meeting;

static bool meet_next(meeting *m) {
    m->j += m->has_begun;
    m->has_begun = true;
    for (; m->i < m->a.count && m->passed < m->b.count; m->i++, m->j = 0) {
        const sf_strip own = m->a.strips[m->i], *other = m->b.strips;
        const int v = own.v + m->dv;
        while (m->passed < m->b.count &&
               (other[m->passed].v < v ||
                (other[m->passed].v == v && other[m->passed].u1 <= own.u0 - m->du)))
            m->passed++;
        m->j = m->j > m->passed ? m->j : m->passed;
        if (m->j < m->b.count && other[m->j].v == v && other[m->j].u0 < own.u1 + m->du)
            return true;
    }
    return false;
}

static sf_strip shared_strip(const meeting *m) {
    const sf_strip a = m->a.strips[m->i], b = m->b.strips[m->j];
    return (sf_strip){a.v, sf_max(a.u0, b.u0), sf_min(a.u1, b.u1)};
}

int64_t sf_patch_overlap(sf_patch a, sf_patch b) {
    int64_t area = 0;
    for (meeting m = {.a = a, .b = b}; meet_next(&m);)
        area += shared_strip(&m).u1 - shared_strip(&m).u0;
    return area;
}

bool sf_patch_is_near(sf_patch a, sf_patch b, int reach) {
    for (int dv = -reach; dv <= reach; dv++)
        if (meet_next(&(meeting){.a = a, .b = b, .du = reach, .dv = dv}))
            return true;
    return false;
}

sf_patch sf_patch_and(sf_arena *arena, sf_patch a, sf_patch b) {
    sf_strip *strips = SF_NEW(arena, sf_strip, a.count + b.count);
    size_t count = 0;
    for (meeting m = {.a = a, .b = b}; meet_next(&m);)
        strips[count++] = shared_strip(&m);
    return (sf_patch){strips, count};
}

sf_patch sf_patch_or(sf_arena *arena, sf_patch a, sf_patch b) {
    if (!a.count || !b.count)
        return a.count ? a : b;
    sf_strip *strips = SF_NEW(arena, sf_strip, a.count + b.count);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        const bool is_a =
            j == b.count || (i < a.count && in_scan_order(&a.strips[i], &b.strips[j]) < 0);
        count = append(strips, count, is_a ? a.strips[i++] : b.strips[j++]);
    }
    return (sf_patch){strips, count};
}

sf_patch sf_patch_minus(sf_arena *arena, sf_patch a, sf_patch b) {
    meeting m = {.a = a, .b = b};
    bool meets = meet_next(&m);
    if (!meets)
        return a;
    sf_strip *strips = SF_NEW(arena, sf_strip, a.count + b.count);
    size_t count = 0;
    for (size_t i = 0; i < a.count; i++) {
        sf_strip rest = a.strips[i];
        for (; meets && m.i == i; meets = meet_next(&m)) {
            const sf_strip cut = shared_strip(&m);
            if (rest.u0 < cut.u0)
                strips[count++] = (sf_strip){rest.v, rest.u0, cut.u0};
            rest.u0 = cut.u1;
        }
        if (rest.u0 < rest.u1)
            strips[count++] = rest;
    }
    return (sf_patch){strips, count};
}

sf_patch sf_patch_pieces_on(sf_arena *arena, sf_patch patch, sf_patch seed) {
    int *pieces = sf_sets_create(arena, (int)patch.count);
    for (meeting m = {.a = patch, .b = patch, .du = 1, .dv = 1}; meet_next(&m);)
        sf_sets_join(pieces, (int)m.i, (int)m.j);
    bool *is_seeded = SF_ZEROED(arena, bool, patch.count);
    for (meeting m = {.a = patch, .b = seed}; meet_next(&m);)
        is_seeded[sf_sets_root(pieces, (int)m.i)] = true;
    sf_strip *strips = SF_NEW(arena, sf_strip, patch.count);
    size_t count = 0;
    for (size_t i = 0; i < patch.count; i++)
        if (is_seeded[sf_sets_root(pieces, (int)i)])
            strips[count++] = patch.strips[i];
    return (sf_patch){strips, count};
}

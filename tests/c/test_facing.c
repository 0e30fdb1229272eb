/* Which pieces of a made-up tree are taken for the two sides of a gap. */
#include "base/parallel.h"
#include "ducts/facing.h"
#include "shapes/regions.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { SIDE = 100, MOST_TUBES = 3, UNJOINED = -1 };

/* Upright, with round ends, in voxels of 1 mm. One with no length is a cyst. */
typedef struct {
    float x, low, high, radius;
} tube;

typedef struct {
    tube tubes[MOST_TUBES];
    int partner; /* the only tube that the first is joined to */
} scene;

static uint8_t voxels[SIDE][SIDE][SIDE];

static bool holds(tube own, const int at[3]) {
    const float place[3] = {(float)at[0], (float)at[1], (float)at[2]};
    const float nearest[3] = {own.x, SIDE / 2.f, sf_clampf(place[2], own.low, own.high)};
    return sf_distance(place, nearest) < own.radius;
}

static int piece_of(const sf_centreline *line, tube own) {
    for (int node = 0; node < line->graph.count; node++)
        if (holds(own, line->graph.nodes[node].at))
            return sf_sets_root(line->pieces, node);
    return SF_NO_NODE;
}

static slicefill_status check(void *shared, size_t index, sf_worker *worker) {
    const scene *own = (const scene *)shared + index;
    memset(voxels, 0, sizeof voxels);
    for (int i = 0; i < SIDE * SIDE * SIDE; i++) {
        const int at[3] = {i % SIDE, i / SIDE % SIDE, i / SIDE / SIDE};
        for (int t = 0; t < MOST_TUBES; t++)
            voxels[at[2]][at[1]][at[0]] |= holds(own->tubes[t], at);
    }
    const sf_solid solid = {{0, 0, SIDE, SIDE}, 0, SIDE, {1, 1, 1}, &voxels[0][0][0]};
    const sf_centreline line = sf_centreline_trace(&worker->scratch, &solid);
    sf_gap_ends gaps[MOST_TUBES];
    int count = 0;
    sf_facing_pieces_join(&worker->scratch, &line, gaps, &count);
    assert_int_equal(count, own->partner != UNJOINED);
    if (count)
        assert_int_equal(piece_of(&line, own->tubes[0]), piece_of(&line, own->tubes[own->partner]));
    return SLICEFILL_OK;
}

static void check_all(const scene *scenes, size_t count) {
    sf_worker worker = {0};
    assert_int_equal(sf_parallel_for((sf_team){&worker, 1}, count, check, (void *)scenes, NULL), 0);
    sf_arena_trim(&worker.scratch, 0);
}

static void stumps_in_line_are_joined(void **state) {
    (void)state;
    const scene scenes[] = {
        {{{45, 15, 35, 3}, {45, 50, 70, 3}}, 1},                 /* of equal size */
        {{{45, 5, 40, 6}, {45, 60, 63, 6}}, 1},                  /* one is short and wide */
        {{{45, 5, 40, 3}, {45, 56, 70, 3}, {57, 20, 95, 3}}, 1}, /* beside a nearer duct */
        {{{45, 5, 40, 3}, {45, 56, 70, 3}, {61, 65, 65, 8}}, 1}, /* beside a nearer cyst */
    };
    check_all(scenes, sizeof scenes / sizeof *scenes);
}

static void what_lies_to_the_side_is_not(void **state) {
    (void)state;
    const scene scenes[] = {
        {{{45, 5, 45, 2.5f}, {59, 50, 80, 2.5f}}, UNJOINED},
        {{{45, 5, 95, 2.5f}, {55, 30, 70, 2.5f}}, UNJOINED},
        {{{45, 5, 40, 2.5f}, {59, 54, 54, 5}}, UNJOINED},
    };
    check_all(scenes, sizeof scenes / sizeof *scenes);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(stumps_in_line_are_joined),
                                       cmocka_unit_test(what_lies_to_the_side_is_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

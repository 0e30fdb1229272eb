/* Which crumbs and pinholes `deep` clears away. */
#include "base/parallel.h"
#include "methods/deep/specks.h"

#include <stdarg.h>

#include <cmocka.h>

static void paint(sf_field scores, sf_box box, float score) {
    for (int v = box.v0; v < box.v1; v++)
        for (int u = box.u0; u < box.u1; u++)
            scores.values[sf_box_index(scores.box, u, v)] = score;
}

static slicefill_status clear(void *shared, size_t has_large_body, sf_worker *worker) {
    (void)shared;
    const struct {
        sf_box box;
        float before, after;
    } parts[] = {{{8, 8, 10, 10}, 1, -1},     /* a faint pinhole */
                 {{14, 8, 16, 10}, 3, 3},     /* a sure one */
                 {{40, 0, 42, 2}, -1, 1},     /* a faint crumb */
                 {{40, 10, 41, 11}, -3, -3},  /* a sure one */
                 {{40, 20, 45, 25}, -1, -1}}; /* faint, but no crumb */
    const size_t count = sizeof parts / sizeof *parts;
    const sf_field scores = sf_field_constant(&worker->scratch, (sf_box){-3, -2, 50, 40}, 5);
    if (has_large_body)
        paint(scores, (sf_box){0, 0, 30, 30}, -5);
    for (size_t i = 0; i < count; i++)
        paint(scores, parts[i].box, parts[i].before);
    sf_specks_remove(&worker->scratch, scores);
    for (size_t i = 0; i < count; i++)
        assert_true(scores.values[sf_box_index(scores.box, parts[i].box.u0, parts[i].box.v0)] ==
                    (has_large_body ? parts[i].after : parts[i].before));
    return SLICEFILL_OK;
}

static void only_faint_specks_beside_a_large_body_go(void **state) {
    (void)state;
    sf_worker worker = {0};
    assert_int_equal(sf_parallel_for((sf_team){&worker, 1}, 2, clear, NULL, NULL), SLICEFILL_OK);
    sf_arena_trim(&worker.scratch, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_faint_specks_beside_a_large_body_go)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The distance map against a search over every pair of pixels. */
#include "base/parallel.h"
#include "shapes/distance.h"

#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

typedef struct {
    int width, height;
    double density;
    float pixel[2];
} trial;

static double nearest_of_other_kind(sf_mask mask, int u, int v, const float pixel[2]) {
    const sf_box box = sf_box_grow(mask.box, 1, 1);
    double best = INFINITY;
    for (int y = box.v0; y < box.v1; y++)
        for (int x = box.u0; x < box.u1; x++)
            if (sf_mask_at(mask, x, y) != sf_mask_at(mask, u, v))
                best = fmin(best, hypot((double)(x - u) * pixel[0], (double)(y - v) * pixel[1]));
    return sf_mask_at(mask, u, v) ? -best : best;
}

static slicefill_status compare(void *shared, size_t index, sf_worker *worker) {
    const trial *given = (const trial *)shared + index;
    const sf_box box = sf_box_move((sf_box){0, 0, given->width, given->height}, -3, 5);
    const sf_mask mask = sf_mask_create(&worker->scratch, box);
    unsigned seed = (unsigned)index;
    for (size_t i = 0; i < sf_box_area(box); i++)
        mask.pixels[i] = rand_r(&seed) < given->density * RAND_MAX;
    mask.pixels[0] = given->density > 0;
    const sf_box wider = sf_box_grow(box, (int)index % 3, (int)index % 2 * 7);
    const sf_field field = sf_signed_distance(&worker->scratch, mask, wider, given->pixel);
    for (int v = wider.v0; v < wider.v1; v++)
        for (int u = wider.u0; u < wider.u1; u++) {
            const double expected = nearest_of_other_kind(mask, u, v, given->pixel);
            const float got = field.values[sf_box_index(wider, u, v)];
            if (isinf(expected))
                assert_true(got >= SF_FAR);
            else
                assert_true(fabs(got - expected) <= 1e-6 * fabs(expected));
        }
    return SLICEFILL_OK;
}

static void distances_are_exact(void **state) {
    (void)state;
    /* The long, nearly empty and nearly full ones are past the reach of the vectorised search. */
    trial trials[] = {
        {1, 1, 1, {1, 1}},         {17, 1, 0.5, {1, 1}},        {1, 19, 0.5, {1, 2}},
        {33, 21, 0.5, {1, 1}},     {40, 30, 0.02, {1, 2.7f}},   {31, 32, 0.97, {3.3f, 1}},
        {9, 9, 0, {1, 1}},         {400, 4, 0.002, {1, 1}},     {330, 5, 0.001, {1.5f, 1}},
        {300, 5, 0.999, {1, 90}},  {260, 6, 1, {1, 1000}},      {350, 3, 0.004, {1, 60}},
        {3, 1300, 0.0003, {1, 1}}, {2, 1200, 0.9995, {900, 1}}, {18, 600, 0.0001, {1, 1.5f}},
    };
    sf_worker worker = {0};
    assert_int_equal(sf_parallel_for((sf_team){&worker, 1}, sizeof trials / sizeof *trials, compare,
                                     trials, NULL),
                     SLICEFILL_OK);
    sf_arena_trim(&worker.scratch, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(distances_are_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

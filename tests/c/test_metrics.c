/* Cases worked out by hand. tests/python/test_metrics.py compares with SciPy. */
#include "slicefill.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { SIDE = 8, SLICES = 3 };
typedef uint8_t labels[SLICES][SIDE][SIDE];

static const slicefill_gap middle = {1, 2, 0, 2, SLICEFILL_GAP_FILL};

static slicefill_status compare(labels truth, labels filled, double tolerance, slicefill_gap gap,
                                slicefill_metrics *metrics) {
    slicefill_context *context = slicefill_context_create(2);
    const slicefill_volume a = slicefill_volume_dense(truth, SLICEFILL_UINT8, SIDE, SIDE, SLICES);
    const slicefill_volume b = slicefill_volume_dense(filled, SLICEFILL_UINT8, SIDE, SIDE, SLICES);
    slicefill_status status =
        slicefill_compare(context, &a, &b, (double[]){2, 1, 4}, tolerance, &gap, 1, metrics, NULL);
    slicefill_context_free(context);
    return status;
}

static void draw_column(labels voxels) {
    memset(voxels, 0, sizeof(labels));
    for (int z = 0; z < SLICES; z++)
        voxels[z][0][0] = 1;
}

static void a_moved_voxel(void **state) {
    (void)state;
    labels truth, filled;
    draw_column(truth);
    draw_column(filled);
    filled[1][0][0] = 0;
    filled[1][0][3] = 1;
    slicefill_metrics got;
    assert_int_equal(compare(truth, filled, 4, middle, &got), SLICEFILL_OK);
    assert_true(got.dice == 0 && got.overlap == 1);
    assert_true(got.in_plane.mean == 6 && got.in_plane.max == 6);
    /* The true voxel is nearer to the drawn slices, 4 mm away, than to the moved one. */
    assert_true(got.in_space.mean == 5 && got.in_space.max == 6);
    assert_float_equal(got.in_space.p95, 5.9, 1e-6);
    assert_true(got.surface_dice == 0.5 && got.added_path_length == 1.5);
}

static void an_unfilled_gap_is_all_left_to_draw(void **state) {
    (void)state;
    labels truth, filled;
    draw_column(truth);
    draw_column(filled);
    filled[1][0][0] = 0;
    slicefill_metrics got;
    assert_int_equal(compare(truth, filled, 10, middle, &got), SLICEFILL_OK);
    assert_true(got.dice == 0 && got.in_plane.mean == 4 && got.added_path_length == 1.5);
}

static void absent_labels(void **state) {
    (void)state;
    labels truth, empty = {{{0}}};
    draw_column(truth);
    slicefill_metrics got;
    assert_int_equal(compare(empty, empty, 1, middle, &got), SLICEFILL_OK);
    assert_true(got.dice == 1 && got.surface_dice == 1 && got.in_space.max == 0);
    assert_int_equal(compare(truth, empty, 1, middle, &got), SLICEFILL_OK);
    assert_true(got.dice == 0 && got.surface_dice == 0 && isinf(got.in_space.p95));
}

static void bad_arguments_are_refused(void **state) {
    (void)state;
    labels truth;
    draw_column(truth);
    slicefill_metrics got;
    const slicefill_gap gaps[] = {
        {1, 3, 0, 2, 0}, {1, 2, -1, 2, 0}, {1, 2, 0, 3, 0}, {1, 2, 1, 2, 0}};
    for (size_t i = 0; i < sizeof gaps / sizeof *gaps; i++)
        assert_int_equal(compare(truth, truth, 1, gaps[i], &got), SLICEFILL_BAD_OPTION);
    assert_int_equal(compare(truth, truth, NAN, middle, &got), SLICEFILL_BAD_OPTION);
    assert_int_equal(compare(truth, truth, 1, middle, NULL), SLICEFILL_BAD_OPTION);
    assert_int_equal(compare(truth, NULL, 1, middle, &got), SLICEFILL_BAD_LABELS);
}

static void t_test_at_its_limits(void **state) {
    (void)state;
    const double zeros[] = {0, 0}, ones[] = {1, 1};
    assert_true(isnan(slicefill_paired_t_test(ones, zeros, 1)));
    assert_true(isnan(slicefill_paired_t_test((double[]){1, NAN}, zeros, 2)));
    assert_true(slicefill_paired_t_test(ones, ones, 2) == 1);
    assert_true(slicefill_paired_t_test(ones, zeros, 2) == 0);
    assert_true(slicefill_paired_t_test((double[]){1, -1}, zeros, 2) == 1);
    /* t = 1 with one degree of freedom, where the distribution is Cauchy's. */
    assert_true(fabs(slicefill_paired_t_test((double[]){0, 2}, zeros, 2) - 0.5) < 1e-12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_moved_voxel), cmocka_unit_test(an_unfilled_gap_is_all_left_to_draw),
        cmocka_unit_test(absent_labels), cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(t_test_at_its_limits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

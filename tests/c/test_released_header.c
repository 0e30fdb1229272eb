/* A program that was built with the header of commit 5c2d1f8, whose structures are shorter. */
#include "../stored/5c2d1f8/slicefill.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Each structure is followed by these bytes, which make bad pointers and counts if they are read.
 */
enum { POISON = 0xA5, POISON_BYTES = 256, SIDE = 32, SLICES = 5 };

static void *with_poison(const void *fields, size_t size) {
    char *block = test_malloc(size + POISON_BYTES);
    memset(block + size, POISON, POISON_BYTES);
    return memcpy(block, fields, size);
}

static void check_and_free(void *block, size_t size) {
    for (size_t i = 0; i < POISON_BYTES; i++)
        assert_int_equal(((const uint8_t *)block)[size + i], POISON);
    test_free(block);
}

static void it_fills_and_refills_from_a_report(void **state) {
    slicefill_context *context = *state;
    static uint8_t voxels[SLICES][SIDE][SIDE];
    for (int y = 8; y < 16; y++)
        for (int x = 8; x < 16; x++)
            voxels[0][y][x] = voxels[4][y][x] = 1;
    const slicefill_volume labels =
        slicefill_volume_dense(voxels, SLICEFILL_UINT8, SIDE, SIDE, SLICES);
    slicefill_options *options =
        with_poison(&(slicefill_options)SLICEFILL_OPTIONS_INIT, sizeof *options);
    options->method = "sbi";
    options->device = "cpu";
    slicefill_plan *plan;
    assert_int_equal(slicefill_plan_create(context, &labels, options, &plan, NULL), SLICEFILL_OK);
    size_t count;
    const slicefill_gap *gap = slicefill_plan_gaps(plan, &count);
    assert_true(count == 1 && gap->label == 1 && gap->axis == 2 && gap->low == 0 &&
                gap->high == 4 && gap->verdict == SLICEFILL_GAP_FILL);
    assert_int_equal(slicefill_plan_run(context, plan, NULL, &labels, options, NULL), SLICEFILL_OK);
    assert_memory_equal(voxels[2], voxels[0], sizeof voxels[0]);
    assert_int_equal(slicefill_plan_report(context, plan, &labels, &options->refill, NULL),
                     SLICEFILL_OK);

    for (int y = 8; y < 16; y++)
        memset(&voxels[2][y][16], 1, 6);
    assert_int_equal(slicefill_fill(context, &labels, NULL, &labels, options, NULL), SLICEFILL_OK);
    assert_true(voxels[1][12][16] && voxels[2][12][21] && !voxels[1][12][21]);
    slicefill_plan_free(plan);
    check_and_free(options, sizeof *options);
}

static void it_gets_a_denser_scan_and_a_summary(void **state) {
    static int16_t thick[SLICES][SIDE][SIDE], thin[2 * SLICES - 1][SIDE][SIDE];
    for (int i = 0; i < SLICES * SIDE * SIDE; i++)
        thick[i / (SIDE * SIDE)][i / SIDE % SIDE][i % SIDE] = (int16_t)(i % 97 - 60);
    const slicefill_volume scan =
        slicefill_volume_dense(thick, SLICEFILL_INT16, SIDE, SIDE, SLICES);
    const slicefill_volume output =
        slicefill_volume_dense(thin, SLICEFILL_INT16, SIDE, SIDE, 2 * SLICES - 1);
    slicefill_denser_options *options =
        with_poison(&(slicefill_denser_options)SLICEFILL_DENSER_OPTIONS_INIT, sizeof *options);
    slicefill_summary *summary =
        with_poison(&(slicefill_summary)SLICEFILL_SUMMARY_INIT, sizeof *summary);
    options->device = "cpu";
    assert_int_equal(slicefill_upsample(*state, &scan, &output, options, summary, NULL),
                     SLICEFILL_OK);
    assert_memory_equal(thin[2], thick[1], sizeof thick[1]);
    assert_non_null(summary->backend);
    check_and_free(options, sizeof *options);
    check_and_free(summary, sizeof *summary);
}

static int set_up(void **state) {
    *state = slicefill_context_create(1);
    return !*state;
}

static int tear_down(void **state) {
    slicefill_context_free(*state);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_fills_and_refills_from_a_report),
                                       cmocka_unit_test(it_gets_a_denser_scan_and_a_summary)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

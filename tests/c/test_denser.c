/* What only C callers of slicefill_upsample and slicefill_ducts can do. Python tests the rest. */
#include "ducts/tiles.h"
#include "liver_phantom.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void the_real_slices_may_already_lie_in_the_output(void **state) {
    (void)state;
    int16_t real[SLICES * AREA], denser[DENSER_SLICES * AREA];
    slicefill_volume scan = phantom_scan(real);
    for (size_t z = 0; z < SLICES; z++)
        memcpy(denser + 2 * z * AREA, real + z * AREA, AREA * sizeof *real);
    scan.data = denser;
    scan.stride[2] *= 2;
    const slicefill_volume output =
        slicefill_volume_dense(denser, SLICEFILL_INT16, WIDTH, HEIGHT, DENSER_SLICES);
    const slicefill_denser_options options = phantom_options();
    slicefill_context *context = slicefill_context_create(2);
    assert_int_equal(slicefill_upsample(context, &scan, &output, &options, NULL, NULL), 0);
    slicefill_context_free(context);
    for (int i = 0; i < DENSER_SLICES * AREA; i++) { /* bfloat16 rounds air by a few HU */
        const int expected = phantom_at(i % WIDTH, i % AREA / WIDTH, i / AREA);
        assert_true(abs(denser[i] - expected) <= (expected < 0 ? 4 : 0));
    }
}

static void a_tree_overwrites_an_output_of_any_type_and_strides(void **state) {
    (void)state;
    int16_t real[SLICES * AREA];
    static double tree[DENSER_SLICES * AREA];
    memset(tree, 0x55, sizeof tree);
    const slicefill_volume scan = phantom_scan(real);
    slicefill_volume output =
        slicefill_volume_dense(tree + WIDTH - 1, SLICEFILL_FLOAT64, WIDTH, HEIGHT, DENSER_SLICES);
    output.stride[0] *= -1;
    slicefill_denser_options options = phantom_options();
    options.target = "vessels";
    slicefill_summary summary = SLICEFILL_SUMMARY_INIT;
    slicefill_context *context = slicefill_context_create(3);
    assert_int_equal(slicefill_ducts(context, &scan, &output, &options, &summary, NULL), 0);
    assert_int_equal(summary.pieces, 0);
    assert_non_null(strstr(summary.notes, "\nno vessels were found in the liver\n"));
    for (int i = 0; i < DENSER_SLICES * AREA; i++)
        assert_true(tree[i] == 0);

    options.target = NULL;
    assert_int_equal(slicefill_ducts(context, &scan, &output, &options, &summary, NULL), 0);
    int64_t pieces;
    assert_int_equal(slicefill_count_pieces(context, &output, &pieces, NULL), 0);
    slicefill_context_free(context);
    assert_true(pieces > 0 && pieces == summary.pieces);
    for (int z = 0; z < DENSER_SLICES; z++)
        for (int x = 4; x < 29; x++)
            assert_true(tree[z * AREA + 15 * WIDTH + WIDTH - 1 - x] == is_duct(x, 15));
}

static void unfit_volumes_and_structures_are_refused(void **state) {
    (void)state;
    int16_t real[SLICES * AREA];
    uint8_t bytes[DENSER_SLICES * AREA];
    const slicefill_volume scan = phantom_scan(real);
    const slicefill_volume output =
        slicefill_volume_dense(bytes, SLICEFILL_UINT8, WIDTH, HEIGHT, DENSER_SLICES);
    slicefill_context *context = slicefill_context_create(1);
    slicefill_denser_options options = phantom_options();
    slicefill_error error;
#define REFUSES(call, scan, output, summary, status, text)                                         \
    assert_int_equal(slicefill_##call(context, scan, output, &options, summary, &error), status);  \
    assert_non_null(strstr(error.message, text));                                                  \
    options = phantom_options()
    REFUSES(upsample, NULL, &output, NULL, SLICEFILL_BAD_IMAGE, "the scan has no voxels");
    REFUSES(upsample, &scan, &output, NULL, SLICEFILL_BAD_OPTION, "voxel type");
    REFUSES(upsample, &scan, &scan, NULL, SLICEFILL_BAD_OPTION, "must be 37 x 30 x 7");
    REFUSES(ducts, &scan, &output, &(slicefill_summary){0}, SLICEFILL_BAD_OPTION, "SUMMARY_INIT");
    options.struct_size = 0;
    REFUSES(ducts, &scan, &output, NULL, SLICEFILL_BAD_OPTION, "OPTIONS_INIT");
    options.factor = 3;
    REFUSES(ducts, &scan, &output, NULL, SLICEFILL_BAD_OPTION, "factor");
    options.axis = 3;
    REFUSES(ducts, &scan, &output, NULL, SLICEFILL_BAD_OPTION, "axis");
    options.mask = &output;
    REFUSES(ducts, &scan, &output, NULL, SLICEFILL_BAD_LABELS, "the mask");
    options.liver = &output;
    REFUSES(ducts, &scan, &output, NULL, SLICEFILL_BAD_OPTION, "the liver");
    options.upsampled = &scan;
    REFUSES(ducts, &scan, &output, NULL, SLICEFILL_BAD_IMAGE, "the upsampled scan");
    slicefill_context_free(context);
}

static void tiles_divide_any_width_among_them_with_room_at_their_seams(void **state) {
    (void)state;
    for (int size = 1; size <= SLICEFILL_MAX_SIZE; size += 1 + size / 100) {
        const sf_box wanted = {size / 7, 0, size - size / 5, 1};
        const sf_tiles tiles =
            sf_tiles_over(wanted, (const int[2]){11, 0}, (const int[2]){size, 1});
        int covered = wanted.u0;
        for (int i = 0; i < tiles.count; i++) {
            const sf_tile tile = sf_tile_at(&tiles, i);
            assert_true(sf_box_width(tile.seen) % 32 == 0 && sf_box_width(tile.seen) <= 640);
            assert_int_equal(sf_box_area(tile.seen), tiles.pixels);
            assert_int_equal(tile.kept.u0, covered);
            assert_true(tile.seen.u0 <= (i ? covered - 64 : sf_max(covered - 11, 0)));
            covered = tile.kept.u1;
            assert_true(tile.seen.u1 >=
                        (i + 1 < tiles.count ? covered + 64 : sf_min(covered + 11, size)));
        }
        assert_int_equal(covered, wanted.u1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_real_slices_may_already_lie_in_the_output),
        cmocka_unit_test(a_tree_overwrites_an_output_of_any_type_and_strides),
        cmocka_unit_test(unfit_volumes_and_structures_are_refused),
        cmocka_unit_test(tiles_divide_any_width_among_them_with_room_at_their_seams),
    };
    return cmocka_run_group_tests(tests, write_phantom_model, remove_phantom_model);
}

/* The public interface, as a C program uses it. */
#include "slicefill.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { NX = 23, NY = 19, NZ = 11, COUNT = NX * NY * NZ };

static slicefill_volume view(int16_t *voxels) {
    return slicefill_volume_dense(voxels, SLICEFILL_INT16, NX, NY, NZ);
}

/* A box of label 7 on slices 1, 5 and 9. */
static void draw_boxes(int16_t *labels) {
    for (int i = 0; i < COUNT; i++) {
        int x = i % NX, y = i / NX % NY, z = i / (NX * NY);
        labels[i] = z % 4 == 1 && x >= 5 && x < 15 && y >= 4 && y < 12 ? 7 : 0;
    }
}

static int count_label(const int16_t *labels, int16_t label) {
    int count = 0;
    for (int i = 0; i < COUNT; i++)
        count += labels[i] == label;
    return count;
}

static void fills_in_place_and_into_a_dirty_output(void **context) {
    int16_t labels[COUNT], output[COUNT];
    draw_boxes(labels);
    memset(output, 0x55, sizeof output);
    const slicefill_volume given = view(labels), other = view(output);
    slicefill_options options = SLICEFILL_OPTIONS_INIT;
    options.method = "sbi";
    assert_int_equal(slicefill_fill(*context, &given, NULL, &other, &options, NULL), SLICEFILL_OK);
    assert_int_equal(slicefill_fill(*context, &given, NULL, &given, &options, NULL), SLICEFILL_OK);
    assert_memory_equal(labels, output, sizeof labels);
    assert_int_equal(count_label(output, 7), 9 * 80);
}

static void slice_positions_must_rise(void **context) {
    int16_t labels[COUNT];
    draw_boxes(labels);
    const slicefill_volume given = view(labels);
    double positions[NZ] = {-4, -3, -2, 0, 2, 4, 5, 6, 7, 8, 9};
    slicefill_options options = SLICEFILL_OPTIONS_INIT;
    options.method = "sbi";
    options.slice_positions = positions;
    options.uneven_axis = 2;
    assert_int_equal(slicefill_fill(*context, &given, NULL, &given, &options, NULL), SLICEFILL_OK);
    assert_int_equal(count_label(labels, 7), 9 * 80);
    positions[4] = 0;
    assert_int_equal(slicefill_fill(*context, &given, NULL, &given, &options, NULL),
                     SLICEFILL_BAD_OPTION);
}

static void a_plan_can_be_read_and_overridden(void **context) {
    int16_t labels[COUNT];
    draw_boxes(labels);
    const slicefill_volume volume = view(labels);
    slicefill_plan *plan = NULL;
    assert_int_equal(slicefill_plan_create(*context, &volume, NULL, &plan, NULL), SLICEFILL_OK);
    size_t count = 0;
    slicefill_gap *gaps = slicefill_plan_gaps(plan, &count);
    assert_int_equal(count, 2);
    assert_true(gaps[1].label == 7 && gaps[1].axis == 2 && gaps[1].low == 5 && gaps[1].high == 9);
    gaps[0].verdict = SLICEFILL_GAP_DECLINED;

    slicefill_options options = SLICEFILL_OPTIONS_INIT;
    options.method = "smooth";
    const char *json = NULL;
    assert_int_equal(slicefill_plan_run(*context, plan, NULL, &volume, &options, NULL), 0);
    assert_int_equal(slicefill_plan_report(*context, plan, &volume, &json, NULL), 0);
    assert_int_equal(count_label(labels, 7), 6 * 80);
    assert_non_null(strstr(json, "slices 2-4 not filled: the caller left it out"));
    slicefill_plan_free(plan);
}

static int cancel(void *user, double done) {
    (void)user;
    return done > 0;
}

static void failures_give_a_status_and_a_message(void **context) {
    int16_t labels[COUNT];
    draw_boxes(labels);
    slicefill_volume volume = view(labels), wrong = volume;
    slicefill_options options = SLICEFILL_OPTIONS_INIT;
    slicefill_error error;
    wrong.size[1]--;
    assert_int_equal(slicefill_fill(*context, &volume, &wrong, &volume, NULL, &error),
                     SLICEFILL_BAD_IMAGE);
    assert_string_equal(error.message,
                        "the image is 23 x 18 x 11 voxels, but the labels are 23 x 19 x 11");
    wrong = volume;
    wrong.type = SLICEFILL_UINT16;
    assert_int_equal(slicefill_fill(*context, &volume, NULL, &wrong, NULL, NULL),
                     SLICEFILL_BAD_OPTION);
    wrong.stride[0] = 1;
    assert_int_equal(slicefill_fill(*context, &wrong, NULL, &volume, NULL, NULL),
                     SLICEFILL_BAD_LABELS);
    options.progress = cancel;
    assert_int_equal(slicefill_fill(*context, &volume, NULL, &volume, &options, NULL),
                     SLICEFILL_CANCELLED);
    options.struct_size = 0;
    assert_int_equal(slicefill_fill(*context, &volume, NULL, &volume, &options, NULL),
                     SLICEFILL_BAD_OPTION);
}

/* Random boxes and specks on random planes of up to three axes, out to the volume's edges. */
static void draw_at_random(unsigned *seed, int16_t *labels) {
    const int size[3] = {NX, NY, NZ}, axes = 1 + rand_r(seed) % 3;
    memset(labels, 0, COUNT * sizeof *labels);
    for (int n = rand_r(seed) % 14; n > 0; n--) {
        const int axis = 2 - rand_r(seed) % axes, label = 1 + rand_r(seed) % 2;
        const int holes = rand_r(seed) % 3 ? 0 : rand_r(seed) % 100;
        int low[3], high[3];
        for (int i = 0; i < 3; i++) {
            low[i] = rand_r(seed) % size[i] - (i == axis ? 0 : 5);
            high[i] = low[i] + (i == axis ? 0 : rand_r(seed) % 18);
        }
        for (int i = 0; i < COUNT; i++) {
            const int at[3] = {i % NX, i / NX % NY, i / (NX * NY)};
            bool inside = true;
            for (int j = 0; j < 3; j++)
                inside &= at[j] >= low[j] && at[j] <= high[j];
            if (inside && rand_r(seed) % 100 >= holes)
                labels[i] = (int16_t)label;
        }
    }
}

static char *fill_and_report(slicefill_context *context, int16_t *labels, int16_t *image,
                             int16_t *output, const slicefill_options *options) {
    const slicefill_volume given = view(labels), scan = view(image), filled = view(output);
    slicefill_plan *plan = NULL;
    const char *json = NULL;
    assert_int_equal(slicefill_plan_create(context, &given, options, &plan, NULL), 0);
    assert_int_equal(slicefill_plan_run(context, plan, &scan, &filled, options, NULL), 0);
    assert_int_equal(slicefill_plan_report(context, plan, &filled, &json, NULL), 0);
    char *copy = strdup(json);
    slicefill_plan_free(plan);
    return copy;
}

static void random_drawings_survive_a_fill_an_edit_and_a_refill(void **context) {
    const char *const methods[] = {"smooth", "sbi", "mbi", "mbilii", "deep"};
    int16_t labels[COUNT], image[COUNT], output[COUNT];
    int gained = 0;
    for (unsigned trial = 0; trial < 400; trial++) {
        unsigned seed = trial;
        draw_at_random(&seed, labels);
        for (int i = 0; i < COUNT; i++)
            image[i] = (int16_t)(rand_r(&seed) % 300);
        slicefill_options options = SLICEFILL_OPTIONS_INIT;
        options.method = methods[trial % 5];
        options.spacing[trial % 3] = 1 + rand_r(&seed) % 4;
        char *report = fill_and_report(*context, labels, image, output, &options);
        gained += count_label(labels, 0) - count_label(output, 0);
        for (int i = 0; i < COUNT; i++)
            assert_true(!labels[i] || output[i] == labels[i]);

        const int edit = rand_r(&seed) % COUNT;
        labels[edit] = output[edit] = (int16_t)(output[edit] == 1 ? 2 : 1);
        options.refill = report;
        free(fill_and_report(*context, output, image, output, &options));
        free(report);
        for (int i = 0; i < COUNT; i++)
            assert_true(!labels[i] || output[i] == labels[i]);
    }
    assert_true(gained > 10000);
}

static int create_context(void **context) {
    *context = slicefill_context_create(3);
    return !*context;
}

static int free_context(void **context) {
    slicefill_context_free(*context);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fills_in_place_and_into_a_dirty_output),
        cmocka_unit_test(slice_positions_must_rise),
        cmocka_unit_test(a_plan_can_be_read_and_overridden),
        cmocka_unit_test(failures_give_a_status_and_a_message),
        cmocka_unit_test(random_drawings_survive_a_fill_an_edit_and_a_refill),
    };
    return cmocka_run_group_tests(tests, create_context, free_context);
}

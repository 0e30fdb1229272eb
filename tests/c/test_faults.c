/* The library when memory runs out, among threads, and with more than 2048^3 voxels. */
#include "liver_phantom.h"

#include <jansson.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include <cmocka.h>

/* Counts down to the one allocation that fails; none does from below 0. */
static atomic_long countdown = -1;

static bool must_fail(void) {
    return atomic_fetch_sub(&countdown, 1) == 0;
}

/* The linker's --wrap sends the library's calls here. It chooses these names. */
// NOLINTBEGIN(bugprone-reserved-identifier)
__typeof__(malloc) __real_malloc;
__typeof__(calloc) __real_calloc;
__typeof__(realloc) __real_realloc;

void *__wrap_malloc(size_t size) {
    return must_fail() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return must_fail() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size) {
    return must_fail() ? NULL : __real_realloc(old, size);
}
// NOLINTEND(bugprone-reserved-identifier)

enum { SIDE = 14, COUNT = SIDE * SIDE * SIDE, THREADS = 4 };

typedef struct {
    const char *method;
    slicefill_context *context;
    slicefill_error error;
    slicefill_status status;
    uint8_t output[COUNT];
} trial;

/* Label 1 is drawn across z, and label 2 across both x and y. */
static uint8_t label_at(int x, int y, int z) {
    if (z < 7)
        return z % 3 == 0 && abs(x - 6) + abs(y - 6) < 3 + z / 2;
    return x > 1 && x < 11 && y > 1 && y < 11 && (x % 4 == 2 || y % 4 == 2) ? 2 : 0;
}

static void *fill_and_report(void *data) {
    trial *own = data;
    uint8_t labels[COUNT];
    for (int i = 0; i < COUNT; i++)
        labels[i] = label_at(i % SIDE, i / SIDE % SIDE, i / SIDE / SIDE);
    const slicefill_volume given =
        slicefill_volume_dense(labels, SLICEFILL_UINT8, SIDE, SIDE, SIDE);
    const slicefill_volume output =
        slicefill_volume_dense(own->output, SLICEFILL_UINT8, SIDE, SIDE, SIDE);
    slicefill_options options = SLICEFILL_OPTIONS_INIT;
    options.method = own->method;
    options.device = "cpu";
    slicefill_plan *plan = NULL;
    const char *report;
    own->error.message[0] = '\0';
    own->status = slicefill_plan_create(own->context, &given, &options, &plan, &own->error);
    if (own->status == SLICEFILL_OK)
        own->status =
            slicefill_plan_run(own->context, plan, &given, &output, &options, &own->error);
    if (own->status == SLICEFILL_OK)
        own->status = slicefill_plan_report(own->context, plan, &output, &report, &own->error);
    slicefill_plan_free(plan);
    return NULL;
}

static trial undisturbed(const char *method) {
    trial own = {.method = method, .context = slicefill_context_create(1)};
    fill_and_report(&own);
    slicefill_context_free(own.context);
    assert_int_equal(own.status, SLICEFILL_OK);
    return own;
}

/* Returns false once the fill needs fewer allocations than `failing`. */
static bool fail_once(const trial *expected, long failing, int *refusals) {
    countdown = failing;
    trial own = {.method = expected->method, .context = slicefill_context_create(2)};
    if (own.context)
        fill_and_report(&own);
    const bool has_failed = atomic_exchange(&countdown, -1) < 0;
    if (!own.context)
        return true;
    if (own.status != SLICEFILL_OK) {
        ++*refusals;
        assert_true(has_failed && own.error.message[0]);
        fill_and_report(&own); /* the context still works */
    }
    assert_int_equal(own.status, SLICEFILL_OK);
    assert_memory_equal(own.output, expected->output, COUNT);
    slicefill_context_free(own.context);
    return has_failed;
}

static void a_failed_allocation_gives_an_error_or_the_right_result(void **state) {
    (void)state;
    json_set_alloc_funcs(__wrap_malloc, free);
    const char *methods[] = {"smooth", "mbi", "deep"};
    for (size_t n = 0; n < sizeof methods / sizeof *methods; n++) {
        const trial expected = undisturbed(methods[n]);
        const bool has_network = slicefill_method_features(methods[n]);
        int refusals = 0;
        /* A network takes long to load, so only some of its allocations are tried. */
        for (long failing = 0; fail_once(&expected, failing, &refusals);)
            failing += has_network ? 1 + failing : 1;
        assert_true(refusals > 5);
    }
}

typedef struct {
    int16_t denser[DENSER_SLICES * AREA];
    uint8_t tree[DENSER_SLICES * AREA];
    int64_t pieces;
} thick_results;

static slicefill_status upsample_and_segment(slicefill_context *context, thick_results *results,
                                             slicefill_error *error) {
    int16_t voxels[SLICES * AREA];
    const slicefill_volume scan = phantom_scan(voxels);
    const slicefill_volume denser =
        slicefill_volume_dense(results->denser, SLICEFILL_INT16, WIDTH, HEIGHT, DENSER_SLICES);
    const slicefill_volume tree =
        slicefill_volume_dense(results->tree, SLICEFILL_UINT8, WIDTH, HEIGHT, DENSER_SLICES);
    const slicefill_denser_options options = phantom_options();
    memset(results, 0, sizeof *results);
    slicefill_status status = slicefill_ducts(context, &scan, &tree, &options, NULL, error);
    if (status == SLICEFILL_OK)
        status = slicefill_upsample(context, &scan, &denser, &options, NULL, error);
    return status ? status : slicefill_count_pieces(context, &tree, &results->pieces, error);
}

static void thick_slices_survive_every_failed_allocation(void **state) {
    (void)state;
    json_set_alloc_funcs(__real_malloc,
                         free); /* past the wrappers, as the test above covers parsing */
    thick_results expected, found;
    slicefill_context *context = slicefill_context_create(1);
    assert_int_equal(upsample_and_segment(context, &expected, NULL), SLICEFILL_OK);
    slicefill_context_free(context);
    assert_true(expected.pieces > 0);
    int refusals = 0;
    bool has_failed = true;
    for (long failing = 0; has_failed; failing++) {
        slicefill_error error = {""};
        context = slicefill_context_create(2);
        countdown = failing;
        slicefill_status status = upsample_and_segment(context, &found, &error);
        has_failed = atomic_exchange(&countdown, -1) < 0;
        if (status != SLICEFILL_OK) {
            refusals++;
            assert_true(has_failed && status == SLICEFILL_NO_MEMORY && error.message[0]);
            status = upsample_and_segment(context, &found, &error); /* the context still works */
        }
        slicefill_context_free(context);
        assert_int_equal(status, SLICEFILL_OK);
        assert_memory_equal(&found, &expected, sizeof found);
    }
    assert_true(refusals > 50);
}

static void threads_with_their_own_contexts_get_the_same_result(void **state) {
    (void)state;
    const char *methods[] = {"deep", "smooth", "mbi", "sbi"};
    for (size_t n = 0; n < sizeof methods / sizeof *methods; n++) {
        trial trials[THREADS];
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++) {
            trials[i] = (trial){.method = methods[n], .context = slicefill_context_create(2)};
            assert_int_equal(pthread_create(&threads[i], NULL, fill_and_report, &trials[i]), 0);
        }
        const trial expected = undisturbed(methods[n]);
        for (int i = 0; i < THREADS; i++) {
            pthread_join(threads[i], NULL);
            slicefill_context_free(trials[i].context);
            assert_int_equal(trials[i].status, SLICEFILL_OK);
            assert_memory_equal(trials[i].output, expected.output, COUNT);
        }
    }
}

#ifdef __linux__
/* Pages that are only read take no memory, but mapping them takes many seconds. */
static void the_far_corner_of_a_huge_volume_is_filled(void **state) {
    (void)state;
    if (!getenv("SLICEFILL_TEST_HUGE"))
        skip();
    const size_t side = 2050, area = side * side, bytes = area * side;
    uint8_t *voxels = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (voxels == MAP_FAILED)
        skip();
    madvise(voxels, bytes, MADV_HUGEPAGE);
    uint8_t *corner = voxels + bytes - 1;
    for (size_t y = 0; y < 8; y++) {
        memset(corner - y * side - 7, 3, 8);
        memset(corner - 4 * area - y * side - 7, 3, 8);
    }
    const slicefill_volume volume =
        slicefill_volume_dense(voxels, SLICEFILL_UINT8, side, side, side);
    slicefill_options options = SLICEFILL_OPTIONS_INIT;
    options.method = "smooth";
    slicefill_context *context = slicefill_context_create(1);
    assert_int_equal(slicefill_fill(context, &volume, NULL, &volume, &options, NULL), SLICEFILL_OK);
    assert_int_equal(*(corner - 2 * area - 3 * side - 3), 3);
    assert_int_equal(*(corner - 5 * area - 3 * side - 3), 0);
    slicefill_context_free(context);
    munmap(voxels, bytes);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_allocation_gives_an_error_or_the_right_result),
        cmocka_unit_test_setup_teardown(thick_slices_survive_every_failed_allocation,
                                        write_phantom_model, remove_phantom_model),
        cmocka_unit_test(threads_with_their_own_contexts_get_the_same_result),
#ifdef __linux__
        cmocka_unit_test(the_far_corner_of_a_huge_volume_is_filled),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

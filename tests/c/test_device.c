/* Loading, batching, retrying and falling back, against tests/gpu/stand_in.c. */
#include "../gpu/phantom.h"
#include "../gpu/stand_in.h"
#include "context.h"
#include "device/kernels.h"
#include "device/planes.h"
#include "device/trial.h"
#include "fill/job.h"
#include "methods/deep/features.h"
#include "network/backend.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static stand_in_state *card;
static slicefill_context *context;
static slicefill_error error;
static char report[1 << 14];

/* Four organs of different sizes, with just enough pixels for a started GPU to be chosen. */
static phantom scan;
static uint8_t *on_cpu, *filled;

static int fill_on_cpu(void **state) {
    (void)state;
    void *library = dlopen(STAND_IN_PATH, RTLD_NOW);
    card = library ? dlsym(library, "stand_in") : NULL;
    scan = phantom_create(56, 13, 4, 2);
    on_cpu = calloc(2, scan.voxels);
    filled = on_cpu + scan.voxels;
    context = slicefill_context_create(1);
    const slicefill_status status = phantom_fill(context, &scan, "deep", "cpu", on_cpu, NULL);
    slicefill_context_free(context);
    return !card || status != SLICEFILL_OK;
}

static int free_scan(void **state) {
    (void)state;
    phantom_free(&scan);
    free(on_cpu);
    return 0;
}

static int new_context(void **state) {
    (void)state;
    memset(card, 0, sizeof *card);
    context = slicefill_context_create(2);
    return setenv("SLICEFILL_GPU_LIBRARY", STAND_IN_PATH, 1);
}

static int nothing_is_left_on_the_card(void **state) {
    (void)state;
    slicefill_context_free(context);
    return card->live_objects || card->live_bytes;
}

static slicefill_status fill(const char *device) {
    slicefill_options options = SLICEFILL_OPTIONS_INIT;
    slicefill_volume output = scan.labels;
    slicefill_plan *plan;
    const char *json = "";
    output.data = filled;
    options.device = device;
    assert_int_equal(slicefill_plan_create(context, &scan.labels, &options, &plan, &error), 0);
    const slicefill_status status =
        slicefill_plan_run(context, plan, &scan.image, &output, &options, &error);
    if (status == SLICEFILL_OK)
        assert_int_equal(slicefill_plan_report(context, plan, &output, &json, &error), 0);
    strncpy(report, json, sizeof report - 1);
    slicefill_plan_free(plan);
    return status;
}

static slicefill_device describe_gpu(void) {
    slicefill_device device;
    assert_true(slicefill_device_at(context, 1, &device));
    assert_string_equal(device.name, "cuda");
    return device;
}

static void assert_gpu_fills(const char *device) {
    assert_int_equal(fill(device), SLICEFILL_OK);
    assert_non_null(strstr(report, "\"backend\": \"stand-in\""));
    assert_null(strstr(report, "the CPU did"));
    assert_true(phantom_agreement(&scan, on_cpu, filled) > 0.99);
}

/* Left to choose, the CPU does the job and says why; told to use the GPU, it fails with the cause.
 */
static void assert_falls_back(const char *cause, bool noted) {
    assert_int_equal(fill("auto"), SLICEFILL_OK);
    assert_memory_equal(filled, on_cpu, scan.voxels);
    assert_null(strstr(report, "\"backend\": \"stand-in\""));
    assert_int_equal(strstr(report, "the CPU did the work") && strstr(report, cause), noted);
    assert_int_equal(fill("cuda"), SLICEFILL_NO_DEVICE);
    assert_non_null(strstr(error.message, cause));
}

static void assert_unusable(const char *cause, bool noted) {
    const slicefill_device device = describe_gpu();
    assert_false(device.usable);
    assert_non_null(strstr(device.description, cause));
    assert_falls_back(cause, noted);
}

#define TEST(name) static void name(__attribute__((unused)) void **state)

TEST(a_library_that_is_missing) {
    setenv("SLICEFILL_GPU_LIBRARY", "/no/such/\xff.so", 1);
    assert_unusable("does not load", true);
}

TEST(a_library_that_is_not_ours) {
    setenv("SLICEFILL_GPU_LIBRARY", "libm.so.6", 1);
    assert_unusable("not this release's", true);
}

TEST(no_card_is_named_but_is_no_news) {
    card->no_card = true;
    assert_unusable("no card", false);
}

TEST(a_card_that_multiplies_wrongly) {
    card->wrong_products = true;
    assert_unusable("failed its check", true);
}

TEST(a_card_that_is_wrong_in_3d_still_runs_2d_networks) {
    static const sf_layer solid[] = {{.channels = 1}, {SF_OP_CONV, {0}, .channels = 1, {3, 3, 3}}};
    sf_lane *lanes = sf_context_gpu(context)->lanes;
    sf_network *network;
    sf_card_model *model;
    card->wrong_in_3d = true;
    assert_true(describe_gpu().usable);
    assert_int_equal(sf_trial_network(solid, 2, &network, &error), 0);
    const sf_graph *graph = sf_network_graph(network);
    assert_int_equal(sf_card_model_create(lanes, graph, &model, &error), SLICEFILL_FAILED);
    assert_non_null(strstr(error.message, "a 3D network is"));
    assert_gpu_fills("cuda");
    card->wrong_in_3d = false;
    assert_int_equal(sf_card_model_create(lanes, graph, &model, &error), SLICEFILL_OK);
    sf_card_model_free(model);
    sf_network_close(network);
}

TEST(a_card_that_makes_wrong_features) {
    card->wrong_features = true;
    assert_true(describe_gpu().usable);
    assert_falls_back("off the CPU's", true);
}

TEST(a_network_that_overflows) {
    assert_true(describe_gpu().usable);
    card->overflows = true;
    assert_falls_back("overflow", true);
}

TEST(a_card_that_dies) {
    assert_true(describe_gpu().usable);
    card->last_good_batch = card->batches;
    assert_falls_back("fell off the bus", true);
}

TEST(memory_that_is_too_short_is_tried_again_later) {
    card->memory_limit = 1000;
    assert_unusable("out of memory", true);
    card->memory_limit = 0;
    assert_true(describe_gpu().usable);
    card->memory_limit = card->live_bytes + 500000;
    assert_falls_back("out of memory", true);
}

TEST(all_gaps_share_a_batch_and_a_second_fill_reuses_everything) {
    assert_true(describe_gpu().usable);
    const int checks = card->batches;
    assert_gpu_fills("auto");
    assert_int_equal(card->batches, checks + 1);
    const int allocations = card->allocations, plans = card->plans_made;
    assert_gpu_fills("cuda");
    assert_int_equal(card->allocations, allocations);
    assert_int_equal(card->plans_made, plans);
}

TEST(smaller_batches_give_the_same_answer) {
    assert_gpu_fills("cuda");
    uint8_t *whole = memcpy(test_malloc(scan.voxels), filled, scan.voxels);
    const size_t needed = card->live_bytes;
    assert_false(nothing_is_left_on_the_card(NULL) || new_context(NULL));
    card->memory_limit = needed * 7 / 8;
    assert_gpu_fills("cuda");
    assert_true(card->refusals > 0);
    assert_memory_equal(filled, whole, scan.voxels);
    test_free(whole);
}

TEST(cudnn_may_refuse_to_fuse) {
    card->cannot_fuse = true;
    assert_true(describe_gpu().usable);
}

TEST(the_gpu_is_started_only_when_that_is_repaid) {
    assert_int_equal(fill(NULL), SLICEFILL_OK);
    assert_int_equal(fill("cpu"), SLICEFILL_OK);
    assert_int_equal(card->allocations, 0);
    assert_int_equal(fill("tpu"), SLICEFILL_BAD_OPTION);
    assert_true(sf_gpu_is_worth_trying(&(sf_gpu){0}, 1e8));
    sf_gpu gpu = {0};
    int fills = 1;
    while (!sf_gpu_is_worth_trying(&gpu, 1e6))
        fills++;
    assert_in_range(fills, 3, 100);
    assert_false(sf_gpu_is_worth_trying(&(sf_gpu){.tried = true}, 1000));
}

TEST(a_forked_child_leaves_the_card_alone) {
    assert_gpu_fills("cuda");
    const int batches = card->batches, objects = card->live_objects;
    const pid_t child = fork();
    if (child == 0) {
        const bool right = fill("auto") == SLICEFILL_OK && strstr(report, "forked") &&
                           !memcmp(filled, on_cpu, scan.voxels);
        slicefill_context_free(context);
        _exit(!right || card->batches != batches || card->live_objects != objects);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

/* ---- Arithmetic that the card shares ---- */

TEST(halves_round_to_the_nearest_and_ties_to_even) {
    for (sf_half half = 0; half < 0x7c00; half++) {
        const float value = sf_from_half(half);
        const int exponent = half >> 10, fraction = half & 0x3ff;
        assert_true(value == ldexpf(fraction + (exponent ? 1024 : 0), sf_max(exponent, 1) - 25));
        const float tie = value + ldexpf(1, sf_max(exponent, 1) - 26);
        assert_int_equal(sf_to_half(-value), half | 0x8000);
        assert_int_equal(sf_to_half(nextafterf(tie, 0)), half);
        assert_int_equal(sf_to_half(tie), half + half % 2);
        assert_int_equal(sf_to_half(nextafterf(tie, INFINITY)), half + 1);
    }
    assert_true(isnan(sf_from_half(sf_to_half(NAN))));
    assert_true(sf_from_half(sf_to_half(-1e30f)) == -INFINITY);
}

TEST(pooling_does_not_hide_a_nan) {
    sf_channel_group pair[2] = {{{sf_to_half(NAN), sf_to_half(1), sf_to_half(3)}},
                                {{sf_to_half(1), sf_to_half(NAN), sf_to_half(2)}}};
    const sf_launch pool = {.layer = {.kernel = {1, 1, 2}, .stride = {1, 1, 2}},
                            .inputs = {{1, {1, 1, 2}, .groups = 1, .values = pair}}};
    float highest[SF_GROUP] = {0};
    sf_pool_group(&pool, (sf_position){0}, 0, highest);
    assert_true(isnan(highest[0]) && isnan(highest[1]) && highest[2] == 3);
}

static bool same_features(const sf_features *for_cpu, const sf_features *for_card, sf_box part) {
    const sf_tensor expected = sf_features_tensor(for_cpu, part);
    const sf_request request = sf_features_request(for_card, part);
    const float *planes[SF_GIVEN_PLANES];
    for (int i = 0; i < SF_GIVEN_PLANES; i++)
        planes[i] = request.sources[1 + i].data;
    const sf_feature_recipe *recipe = request.sources[0].data;
    bool same = true;
    for (int top = 0; top < expected.height; top += SF_STRIP)
        for (int u = 0; u < expected.width; u++) {
            const int at = recipe->corner + top * recipe->width + u;
            sf_strip strip = {0};
            if (recipe->has_image)
                sf_strip_carry(recipe, planes, at, &strip);
            for (int v = 0; v < SF_STRIP; v++) {
                float found[SF_FEATURE_COUNT];
                sf_strip_features(recipe, planes, at, &strip, v, found);
                for (int c = 0; c < SF_FEATURE_COUNT; c++)
                    same &= found[c] == sf_tensor_at(&expected, 0, top + v, u)[c];
            }
        }
    return same;
}

static slicefill_status compare_features(void *inputs, size_t gap, sf_worker *worker) {
    const sf_job job = sf_job_create(inputs, gap, worker);
    const sf_clusters clusters = sf_clusters_find(&job);
    const sf_scene scene = sf_scene_create(&clusters, 0);
    const sf_box whole = {0, 0, scene.window.width, scene.window.height};
    sf_features before;
    bool same = true;
    for (int slice = job.low.slice + 1; slice < job.high.slice; slice++) {
        const sf_features for_cpu = sf_features_create(&scene, slice);
        const sf_features for_card =
            sf_features_for_card(&scene, slice, slice > job.low.slice + 1 ? &before : NULL);
        const sf_features mirrored[2] = {sf_features_mirrored(&for_cpu),
                                         sf_features_mirrored(&for_card)};
        same &= same_features(&for_cpu, &for_card, whole) &&
                same_features(&mirrored[0], &mirrored[1], (sf_box){8, 16, 24, 24});
        before = for_card;
    }
    return same ? SLICEFILL_OK : SLICEFILL_FAILED;
}

TEST(the_cards_features_equal_the_cpus) {
    phantom one = phantom_create(32, 9, 1, 4);
    float *values = test_malloc(one.voxels * sizeof *values);
    for (size_t i = 0; i < one.voxels; i++)
        values[i] = i % 97 == 0 ? NAN : i % 89 == 0 ? INFINITY : ((int16_t *)one.image.data)[i];
    const slicefill_volume image = slicefill_volume_dense(values, SLICEFILL_FLOAT32, 32, 32, 9);
    slicefill_plan *plan;
    assert_int_equal(slicefill_plan_create(context, &one.labels, NULL, &plan, &error), 0);
    assert_int_equal(plan->gap_count, 2);
    for (int has_image = 0; has_image < 2; has_image++) {
        sf_run_inputs inputs = {.plan = plan, .image = has_image ? &image : NULL};
        assert_int_equal(
            sf_parallel_for(sf_context_team(context), 2, compare_features, &inputs, &error), 0);
    }
    slicefill_plan_free(plan);
    test_free(values);
    phantom_free(&one);
}

/* ---- Sheets ---- */

/* Its last layer reaches 2 coarse pixels, which are 8 of the input's. */
static const sf_layer far_reaching[] = {
    {.channels = 1},
    {SF_OP_MAX_POOL, {0}, .kernel = {1, 4, 4}, .stride = {1, 4, 4}},
    {SF_OP_CONV, {1}, .channels = 1, {1, 5, 5}, .padding = {0, 2, 2}},
};

TEST(many_sizes_on_several_sheets_each_get_their_own_answer) {
    enum { COUNT = 160 };
    int sizes[COUNT][3];
    for (int i = 0; i < COUNT; i++)
        memcpy(sizes[i], (int[]){1, 4 + i * 52 % 152, 4 + i * 28 % 164}, sizeof *sizes);
    memcpy(sizes, (int[][3]){{1, 4, 512}, {1, 4, 516}, {1, 512, 4}, {1, 9, 6}}, 4 * sizeof *sizes);
    sf_network *network;
    sf_sheet_rule rule;
    double deviation;
    assert_true(describe_gpu().usable);
    const int checks = card->batches;
    assert_int_equal(sf_trial_network(far_reaching, 3, &network, &error), 0);
    assert_true(sf_sheet_rule_find(sf_network_graph(network), &rule));
    assert_true(rule.cell == 4 && rule.gutter == 8);
    assert_int_equal(sf_trial_run(sf_context_gpu(context)->lanes, network,
                                  (sf_trial_inputs){(const int(*)[3])sizes, COUNT, 1}, &deviation,
                                  &error),
                     0);
    assert_true(deviation < SF_TRIAL_TOLERANCE);
    assert_in_range(card->batches - checks, 4, 8);
    sf_network_close(network);
}

/* ---- Sequences of slices ---- */

enum { SLICES = 6, SIDE = 64, SEQUENCE = SLICES * SIDE * SIDE };

typedef struct {
    sf_gpu_use use;
    sf_network *network;
    float input[SEQUENCE], output[SEQUENCE];
} sequence;

static slicefill_status run_planes(void *shared, size_t index, sf_worker *worker) {
    (void)index;
    sequence *run = shared;
    sf_tensor output;
    const slicefill_status status = sf_planes_run(
        &run->use, run->network, worker, &(sf_tensor){SLICES, SIDE, SIDE, 1, run->input}, &output);
    if (status == SLICEFILL_OK)
        memcpy(run->output, output.values, sizeof run->output);
    return status;
}

/* Each output depends on two slices before its own. Returns what ran the network. */
static const char *run_sequence(const char *device, float output[SEQUENCE]) {
    static const sf_layer remembering[] = {
        {.channels = 1},
        {SF_OP_CONV, {0}, .channels = 32},
        {SF_OP_PREVIOUS, {1}, .addend = 1},
        {SF_OP_PREVIOUS, {2}, .addend = 1},
        {SF_OP_CONV, {3}, .channels = 1, {1, 3, 3}, .padding = {0, 1, 1}}};
    sequence run = {0};
    for (int i = 0; i < SEQUENCE; i++)
        run.input[i] = sinf((float)i);
    assert_int_equal(sf_trial_network(remembering, 5, &run.network, &error), 0);
    assert_int_equal(sf_gpu_choose(sf_context_gpu(context), device, 1e9, &run.use, &error), 0);
    assert_int_equal(sf_parallel_for(sf_context_team(context), 1, run_planes, &run, &error), 0);
    memcpy(output, run.output, sizeof run.output);
    const char *backend = sf_gpu_backend(&run.use, run.network);
    sf_gpu_note(&run.use, &error);
    sf_gpu_forget(sf_context_gpu(context), run.network);
    sf_network_close(run.network);
    return backend;
}

TEST(a_sequence_is_the_same_whole_and_in_pieces) {
    float expected[SEQUENCE], whole[SEQUENCE], in_pieces[SEQUENCE];
    assert_string_equal(run_sequence("cpu", expected), "plain");
    assert_string_equal(run_sequence("cuda", whole), "stand-in");
    assert_true(sf_tensor_deviation(&(sf_tensor){1, 1, SEQUENCE, 1, whole},
                                    &(sf_tensor){1, 1, SEQUENCE, 1, expected}) <
                SF_TRIAL_TOLERANCE);
    const size_t needed = card->live_bytes;
    assert_false(nothing_is_left_on_the_card(NULL) || new_context(NULL));
    assert_true(describe_gpu().usable);
    card->memory_limit = needed * 2 / 3;
    assert_string_equal(run_sequence("cuda", in_pieces), "stand-in");
    assert_true(card->refusals > 0);
    assert_memory_equal(in_pieces, whole, sizeof whole);
}

TEST(the_cpu_takes_over_a_sequence_that_the_card_gets_wrong) {
    float expected[SEQUENCE], found[SEQUENCE];
    run_sequence("cpu", expected);
    assert_true(describe_gpu().usable);
    card->wrong_products = true;
    assert_string_equal(run_sequence("auto", found), "plain");
    assert_non_null(strstr(error.message, "off the CPU's"));
    assert_memory_equal(found, expected, sizeof found);
}

#define WITH_CARD(name)                                                                            \
    cmocka_unit_test_setup_teardown(name, new_context, nothing_is_left_on_the_card)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_CARD(a_library_that_is_missing),
        WITH_CARD(a_library_that_is_not_ours),
        WITH_CARD(no_card_is_named_but_is_no_news),
        WITH_CARD(a_card_that_multiplies_wrongly),
        WITH_CARD(a_card_that_is_wrong_in_3d_still_runs_2d_networks),
        WITH_CARD(a_card_that_makes_wrong_features),
        WITH_CARD(a_network_that_overflows),
        WITH_CARD(a_card_that_dies),
        WITH_CARD(memory_that_is_too_short_is_tried_again_later),
        WITH_CARD(all_gaps_share_a_batch_and_a_second_fill_reuses_everything),
        WITH_CARD(smaller_batches_give_the_same_answer),
        WITH_CARD(cudnn_may_refuse_to_fuse),
        WITH_CARD(the_gpu_is_started_only_when_that_is_repaid),
        WITH_CARD(a_forked_child_leaves_the_card_alone),
        WITH_CARD(halves_round_to_the_nearest_and_ties_to_even),
        WITH_CARD(pooling_does_not_hide_a_nan),
        WITH_CARD(the_cards_features_equal_the_cpus),
        WITH_CARD(many_sizes_on_several_sheets_each_get_their_own_answer),
        WITH_CARD(a_sequence_is_the_same_whole_and_in_pieces),
        WITH_CARD(the_cpu_takes_over_a_sequence_that_the_card_gets_wrong),
    };
    return cmocka_run_group_tests(tests, fill_on_cpu, free_scan);
}

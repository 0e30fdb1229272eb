/* Compares the GPU with the CPU: each operation, each shipped network, and whole calls. It goes on
 * after a failure, so that one run shows them all. `--small` suits the stand-in. */
#include "device/trial.h"
#include "harness.h"
#include "phantom.h"

/* It follows three convolutions of the input, which make gutters matter: layers 1 and 2 have this
 * many channels, and layer 3 has one. */
typedef struct {
    const char *name;
    int channels;
    sf_layer layer;
} operation;

static int failures;

static void verdict(const char *name, const char *where, slicefill_status status, bool good,
                    const char *measure, double value, const slicefill_error *error) {
    good &= status == SLICEFILL_OK;
    failures += !good;
    printf("%-6s %-34s %-10s ", good ? "ok" : "FAILED", name, where);
    if (status == SLICEFILL_OK)
        printf("%s %.5f\n", measure, value);
    else
        puts(error->message);
}

/* Closes the network, which was opened with `status`. */
static void compare_network(sf_gpu *gpu, const char *name, const char *where, sf_network *network,
                            slicefill_status status, sf_trial_inputs inputs,
                            slicefill_error *error) {
    double deviation = 0;
    if (status == SLICEFILL_OK)
        status = sf_trial_run(gpu->lanes, network, inputs, &deviation, error);
    sf_network_close(network);
    verdict(name, where, status, deviation <= SF_TRIAL_TOLERANCE, "deviation", deviation, error);
}

static void compare_operation(sf_gpu *gpu, const operation *tested, const char *where,
                              sf_trial_inputs inputs) {
    const sf_layer layers[] = {{.channels = 3},
                               {SF_OP_CONV, {0}, .channels = tested->channels},
                               {SF_OP_CONV, {0}, .channels = tested->channels},
                               {SF_OP_CONV, {0}, .channels = 1},
                               tested->layer};
    sf_network *network = NULL;
    slicefill_error error;
    const slicefill_status status = sf_trial_network(layers, COUNT(layers), &network, &error);
    compare_network(gpu, tested->name, where, network, status, inputs, &error);
}

/* `z` is 1 for 3D operations and 0 for 2D ones. */
static void compare_operations(sf_gpu *gpu, const char *where, int z, sf_trial_inputs inputs) {
    const int two = 1 + z, three = 1 + 2 * z, five = 1 + 4 * z;
#define CONV(given, ...)                                                                           \
    { SF_OP_CONV, {1}, .channels = (given), __VA_ARGS__ }
#define NORM(extent, ...)                                                                          \
    { SF_OP_NORM, {1}, .over = (extent), .epsilon = 1e-5f, __VA_ARGS__ }
#define SAME_SIZE .kernel = {three, 3, 3}, .padding = {z, 1, 1}
#define HALVING .kernel = {two, 2, 2}, .stride = {two, 2, 2}
    const operation operations[] = {
        {"conv", 8, CONV(16, SAME_SIZE)},
        {"conv, ReLU", 16, CONV(8, SAME_SIZE, .relu = true)},
        {"conv, sum", 8, CONV(8, SAME_SIZE, .addend = 1)},
        {"conv, sum, ReLU", 16, CONV(16, SAME_SIZE, .addend = 1, .relu = true)},
        {"conv, odd channels", 5, CONV(11, SAME_SIZE, .relu = true)},
        {"conv, 5 wide", 3, CONV(2, .kernel = {five, 5, 5}, .padding = {2 * z, 2, 2})},
        {"conv, uneven kernel", 8, CONV(8, .kernel = {1, 3, 1}, .padding = {0, 1, 0})},
        {"conv, no padding", 8, CONV(8, .kernel = {three, 3, 3}, .relu = true)},
        {"conv, halving", 8, CONV(16, HALVING, .relu = true)},
        {"conv, stride and padding", 8, CONV(8, SAME_SIZE, .stride = {two, 2, 1})},
        {"conv, one tap, ReLU", 8, CONV(8, .relu = true)},
        {"conv, one tap, stride", 8, CONV(8, .stride = {1, 2, 2})},
        {"conv, one tap", 24, CONV(1, .relu = false)},
        {"conv, one tap, sum", 12, CONV(12, .addend = 1)},
        {"max_pool", 12, {SF_OP_MAX_POOL, {1}, HALVING}},
        {"max_pool, overlapping", 3, {SF_OP_MAX_POOL, {1}, .kernel = {two, 3, 2}}},
        {"upsample", 9, {SF_OP_UPSAMPLE, {1}, .scale = {two, 2, 3}}},
        {"depth_to_space", 32 * two, {SF_OP_DEPTH_TO_SPACE, {1}, .scale = {two, 2, 2}}},
        {"depth_to_space, odd channels",
         6 * two,
         {SF_OP_DEPTH_TO_SPACE, {1}, .scale = {two, 1, 2}}},
        {"concat", 8, {SF_OP_CONCAT, {1, 1}, .input_count = 2}},
        {"concat, odd channels, ReLU", 5, {SF_OP_CONCAT, {0, 1, 0}, 3, .relu = true}},
        {"mean_pool", 12, {SF_OP_MEAN_POOL, {1}, HALVING}},
        {"bilinear", 16, {SF_OP_BILINEAR, {1}, .scale = {1, 2, 2}}},
        {"bilinear, uneven", 5, {SF_OP_BILINEAR, {1}, .scale = {1, 4, 3}}},
        {"slice", 32, {SF_OP_SLICE, {1}, .channels = 16, .first = 8}},
        {"slice, odd channels", 21, {SF_OP_SLICE, {1}, .channels = 10, .first = 5}},
        {"product, sum", 12, {SF_OP_PRODUCT, {1, 2}, 2, .addend = 1, .channels = 12}},
        {"sigmoid", 11, {SF_OP_FUNCTION, {1}, .function = SF_SIGMOID}},
        {"tanh", 8, {SF_OP_FUNCTION, {1}, .function = SF_TANH}},
        {"GELU", 8, {SF_OP_FUNCTION, {1}, .function = SF_GELU}},
        {"softsign", 6, {SF_OP_FUNCTION, {1}, .function = SF_SOFTSIGN}},
        {"clamp", 3, {SF_OP_FUNCTION, {1}, .function = SF_CLAMP, .low = -1.2f, .high = 0.3f}},
        {"batch norm", 12, NORM(SF_OVER_NOTHING, .relu = false)},
        {"channel norm", 13, NORM(SF_OVER_PIXEL, .relu = false)},
        {"channel norm, wide", 300, NORM(SF_OVER_PIXEL, .relu = false)},
        {"group norm, sum, ReLU", 32, NORM(SF_OVER_GROUP, .groups = 2, .addend = 1, .relu = true)},
        {"group norm, odd channels", 15, NORM(SF_OVER_GROUP, .groups = 5)},
        {"copy, sum, ReLU", 10, {SF_OP_COPY, {1}, .addend = 1, .relu = true}},
    };
    for (const operation *next = operations; next < operations + COUNT(operations); next++)
        compare_operation(gpu, next, where, inputs);
}

/* Those that need a stack, and take an input's planes as successive slices. */
static void compare_slice_operations(sf_gpu *gpu, const char *where, sf_trial_inputs inputs) {
#define SEPARABLE(count, ...)                                                                      \
    { SF_OP_LOCAL_SEPARABLE, {0, 1, 3}, 3, .channels = 1, .taps = (count), __VA_ARGS__ }
    const operation operations[] = {
        {"attention", 3 * 64, {SF_OP_ATTENTION, {1}, .channels = 64, .groups = 2}},
        {"attention, odd channels, ReLU",
         3 * 15,
         {SF_OP_ATTENTION, {1}, .relu = true, .channels = 15, .groups = 3}},
        {"previous, sum", 12, {SF_OP_PREVIOUS, {1}, .addend = 2}},
        {"local_separable, sum", 3 * 2 * 5, SEPARABLE(5, .addend = 3)},
        {"local_separable, 17 taps", 3 * 2 * 17, SEPARABLE(17, .relu = false)},
        {"local_separable, most taps", 3 * 2 * SF_MAX_TAPS, SEPARABLE(SF_MAX_TAPS, .relu = true)},
    };
    for (const operation *next = operations; next < operations + COUNT(operations); next++)
        compare_operation(gpu, next, where, inputs);
}

static void check_overflow(sf_gpu *gpu) {
    static const sf_layer layers[] = {{.channels = 32},
                                      {SF_OP_CONV, {0}, .relu = true, .channels = 32, {1, 3, 3}}};
    sf_network *network = NULL;
    slicefill_error error = {0};
    double deviation;
    const slicefill_status made = sf_trial_network(layers, COUNT(layers), &network, &error);
    const bool noticed =
        made == SLICEFILL_OK &&
        sf_trial_run(gpu->lanes, network, (sf_trial_inputs){(const int[][3]){{1, 64, 64}}, 1, NAN},
                     &deviation, &error) != SLICEFILL_OK &&
        strstr(error.message, "overflow");
    verdict("a NaN passes a ReLU", "2D", made, noticed, "noticed", noticed, &error);
    /* Smaller inputs, so that NaNs left in the lane's memory lie in their gutters and padding. */
    static const int smaller[][3] = {{1, 24, 40}, {1, 7, 9}};
    compare_network(gpu, "a clean run after a NaN", "2D", network, made,
                    (sf_trial_inputs){smaller, COUNT(smaller), 1}, &error);
}

static void compare_shipped(sf_gpu *gpu, const char *method, const char *graph,
                            sf_trial_inputs inputs) {
    sf_network *network = NULL;
    slicefill_error error;
    const slicefill_status status = open_graph(NULL, method, graph, &network, &error);
    compare_network(gpu, graph, method, network, status, inputs, &error);
}

static void compare_fills(slicefill_context *context, const char *name, const char *method,
                          phantom scan, double least_dice) {
    uint8_t *on_cpu = calloc(2, scan.voxels), *on_gpu = on_cpu + scan.voxels;
    slicefill_error error;
    slicefill_status status = phantom_fill(context, &scan, method, "cuda", on_gpu, &error);
    if (status == SLICEFILL_OK)
        status = phantom_fill(context, &scan, method, "cpu", on_cpu, &error);
    const double dice = phantom_agreement(&scan, on_cpu, on_gpu);
    verdict(name, "fill", status, dice >= least_dice, "lowest Dice", dice, &error);
    free(on_cpu);
    phantom_free(&scan);
}

static void compare_denser(slicefill_context *context, const phantom *scan, bool tree) {
    int16_t *on_cpu = calloc(4 * scan->voxels, sizeof *on_cpu), *on_gpu = on_cpu + 2 * scan->voxels;
    slicefill_error error;
    slicefill_status status = phantom_denser(context, scan, tree, "cuda", on_gpu, &error);
    if (status == SLICEFILL_OK)
        status = phantom_denser(context, scan, tree, "cpu", on_cpu, &error);
    double sizes = 0, shared = 0, largest = 0;
    for (size_t i = 0; i < 2 * scan->voxels; i++) {
        sizes += on_cpu[i] + on_gpu[i];
        shared += on_cpu[i] && on_gpu[i];
        largest = fmax(largest, abs(on_cpu[i] - on_gpu[i]));
    }
    const double dice = 2 * shared / sizes;
    if (tree) /* a tree is mostly surface, and the small one has under a thousand voxels */
        verdict("ducts", "call", status, dice >= 0.995, "Dice", dice, &error);
    else
        verdict("upsample", "call", status, largest <= 8, "most HU apart", largest, &error);
    free(on_cpu);
}

static phantom without_image(phantom scan) {
    free(scan.image.data);
    scan.image.data = NULL;
    return scan;
}

int main(int argc, char **argv) {
    const bool small = argc > 1 && !strcmp(argv[1], "--small");
    slicefill_context *context = slicefill_context_create(0);
    sf_gpu *gpu = start_gpu(context);
    failures = gpu->status != SLICEFILL_OK;

    static const int flat[][3] = {{1, 8, 12}, {1, 16, 4}, {1, 16, 20}, {1, 4, 472}, {1, 7, 9}};
    static const int solid[][3] = {{4, 6, 8}, {4, 6, 8}, {4, 6, 8}, {5, 7, 6}, {4, 4, 7}};
    static const int windows[][3] = {{1, 24, 24}, {1, 32, 56}, {1, 24, 384}, {1, 384, 376}};
    static const int patches[][3] = {{8, 16, 24}, {8, 16, 24}, {8, 128, 128}};
    compare_operations(gpu, "2D", 0, (sf_trial_inputs){flat, COUNT(flat), 1});
    compare_operations(gpu, "3D", 1, (sf_trial_inputs){solid, COUNT(solid), 1});
    static const int sequences[][3] = {{1, 8, 32}, {3, 7, 39}, {3, 7, 39}};
    compare_slice_operations(gpu, "slices", (sf_trial_inputs){sequences, COUNT(sequences), 1});
    check_overflow(gpu);
    compare_shipped(gpu, "deep", SF_MAIN_GRAPH,
                    (sf_trial_inputs){windows, COUNT(windows) - small, 1});
    compare_shipped(gpu, "deep-paper", SF_MAIN_GRAPH,
                    (sf_trial_inputs){patches, COUNT(patches) - small, 1000});
    static const int few[][3] = {{2, 32, 64}, {3, 160, 128}};
    for (size_t i = 0; i < COUNT(DUCT_GRAPHS); i++)
        compare_shipped(gpu, "ducts", DUCT_GRAPHS[i],
                        (sf_trial_inputs){few, COUNT(few) - small, 1});

    const double dice = sf_backend_at(0)->precision == SF_EIGHT_BITS ? 0.995 : 0.999;
    const int side = small ? 64 : 256, slices = small ? 5 : 17, organs = small ? 1 : 4;
    compare_fills(context, "deep", "deep", phantom_create(side, slices, organs, 4), dice);
    compare_fills(context, "deep, no image", "deep",
                  without_image(phantom_create(side, slices, organs, 4)), dice);
    compare_fills(context, "deep, a long gap", "deep", phantom_create(side, 11, 1, 10), dice);
    compare_fills(context, "deep-paper", "deep-paper", phantom_create(side, slices, organs, 4),
                  dice);
    if (!small)
        compare_fills(context, "deep, in tiles", "deep", phantom_create(800, 3, 1, 2), dice);
    phantom liver = small ? phantom_liver(96, 2) : phantom_liver(256, 24);
    compare_denser(context, &liver, false);
    compare_denser(context, &liver, true);
    phantom_free(&liver);
    slicefill_context_free(context);
    printf("%d failed\n", failures);
    return failures != 0;
}

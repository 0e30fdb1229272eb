#include "stand_in.h"

#include "base/status.h"
#include "device/driver.h"
#include "device/kernels.h"

#include <stdlib.h>
#include <string.h>

SLICEFILL_API stand_in_state stand_in;

/* A download arrives only when it is waited for, as it may on a card. */
struct sf_stream {
    void *to;
    const void *from;
    size_t bytes;
};

struct sf_conv_plan {
    sf_card_tensor output;
};

/* It comes before each allocation. */
typedef struct {
    alignas(256) size_t bytes;
    sf_memory_kind kind;
} header;

enum { MOST_SHARED_BYTES = 48 << 10 }; /* that every card gives a block */

static _Thread_local int depth_entered;

/* Misuse of the driver ends the test. */
static void require(bool kept) {
    if (!kept)
        abort();
}

static const header *header_of(const void *memory) {
    return (const header *)memory - 1;
}

static slicefill_status find_card(slicefill_error *found) {
    sf_set_message(found, stand_in.no_card ? "no card" : "a stand-in for a card");
    return stand_in.no_card ? SLICEFILL_NO_DEVICE : SLICEFILL_OK;
}

static int enter(void) {
    return depth_entered++;
}

static void leave(int entered) {
    require(--depth_entered == entered);
}

static void *counted(void *object) {
    require(object && depth_entered);
    stand_in.live_objects++;
    return object;
}

static void discard(void *object) {
    require(depth_entered);
    stand_in.live_objects--;
    free(object);
}

static slicefill_status stream_create(sf_stream **stream, slicefill_error *error) {
    (void)error;
    *stream = counted(calloc(1, sizeof **stream));
    return SLICEFILL_OK;
}

static void stream_free(sf_stream *stream) {
    discard(stream);
}

static slicefill_status wait_for(sf_stream *stream, slicefill_error *error) {
    const sf_stream download = *stream;
    *stream = (sf_stream){0};
    if (!download.bytes)
        return SLICEFILL_OK;
    if (++stand_in.batches > stand_in.last_good_batch && stand_in.last_good_batch)
        return SF_FAIL(error, SLICEFILL_FAILED, "the card fell off the bus");
    memcpy(download.to, download.from, download.bytes);
    return SLICEFILL_OK;
}

static slicefill_status allocate(sf_stream *stream, sf_memory_kind kind, size_t bytes,
                                 void **memory, slicefill_error *error) {
    const size_t live = atomic_fetch_add(&stand_in.live_bytes, bytes) + bytes;
    if (stand_in.memory_limit && live > stand_in.memory_limit) {
        stand_in.live_bytes -= bytes;
        stand_in.refusals++;
        return SF_NO_MEMORY(error);
    }
    void *start = NULL;
    require(stream && !posix_memalign(&start, sizeof(header), sizeof(header) + bytes));
    header *first = counted(start);
    *first = (header){bytes, kind};
    *memory = memset(first + 1, kind == SF_ON_CARD ? 0 : 0xff, bytes);
    stand_in.allocations++;
    return SLICEFILL_OK;
}

static void release(sf_memory_kind kind, void *memory) {
    require(header_of(memory)->kind == kind);
    stand_in.live_bytes -= header_of(memory)->bytes;
    discard((header *)memory - 1);
}

static slicefill_status copy(sf_stream *stream, sf_memory_kind to_kind, void *to, const void *from,
                             size_t bytes, slicefill_error *error) {
    (void)error;
    require(header_of(to)->kind == to_kind && header_of(from)->kind != to_kind && !stream->bytes);
    if (to_kind == SF_PINNED) {
        *stream = (sf_stream){to, from, bytes};
    } else {
        memcpy(to, from, bytes);
        stand_in.uploaded_bytes += bytes;
    }
    return SLICEFILL_OK;
}

static slicefill_status launch(sf_stream *stream, const sf_launch *kernel, slicefill_error *error) {
    (void)error;
    require(stream && depth_entered);
    const sf_grid grid = sf_kernel_grid(kernel->kernel, kernel);
    char *shared = malloc(grid.shared_bytes + 1);
    require(shared && grid.blocks > 0 && grid.shared_bytes <= MOST_SHARED_BYTES);
    for (int block = grid.blocks; block-- > 0;) { /* a card keeps no order either */
        memset(shared, 0xff, grid.shared_bytes);
        for (int phase = 0; phase < grid.phases; phase++)
            for (int thread = SF_BLOCK; thread-- > 0;)
                sf_kernel_step(kernel->kernel, kernel, (sf_thread){block, thread, phase, shared});
    }
    free(shared);
    if (stand_in.wrong_features && kernel->kernel == SF_KERNEL_FEATURES)
        for (size_t i = 0; i < sf_card_pixels(&kernel->output); i++)
            kernel->output.values[i * kernel->output.groups].halves[SF_PRIOR] = 0;
    if (stand_in.overflows && kernel->kernel == SF_KERNEL_OUTPUT)
        kernel->floats[0] = INFINITY;
    return SLICEFILL_OK;
}

/* ---- What cuDNN and cuBLAS do ---- */

/* Too slow under the sanitizers, which check the conversions that make these arrays. */
__attribute__((no_sanitize("address", "undefined"))) static void
add_products(const float *pixel, int taken, const float *weights, int given, float *restrict sums) {
    for (int from = 0; from < taken; from++)
        for (int to = 0; pixel[from] != 0 && to < given; to++)
            sums[to] += pixel[from] * weights[from * given + to];
}

/* Turns a `rows` x `columns` matrix of halves into its transpose in floats. */
static float *transposed(const sf_channel_group *groups, size_t rows, size_t columns) {
    float *values = calloc(rows * columns, sizeof *values);
    require(values && (uintptr_t)groups % 16 == 0);
    for (size_t i = 0; i < rows * columns; i++)
        values[i % columns * rows + i / columns] = sf_from_half(((const sf_half *)groups)[i]);
    return values;
}

static void sum_window(const sf_launch *conv, sf_position at, const float *input,
                       const float *weights, float *sums) {
    const sf_layer *layer = &conv->layer;
    const int *size = conv->inputs[0].size, *kernel = layer->kernel;
    const int taken = conv->inputs[0].groups * SF_GROUP, given = conv->output.groups * SF_GROUP;
    for (int tap = 0; tap < sf_volume_of(kernel); tap++) {
        const int z = at.z * layer->stride[0] - layer->padding[0] + tap / kernel[2] / kernel[1];
        const int y = at.y * layer->stride[1] - layer->padding[1] + tap / kernel[2] % kernel[1];
        const int x = at.x * layer->stride[2] - layer->padding[2] + tap % kernel[2];
        if (z >= 0 && z < size[0] && y >= 0 && y < size[1] && x >= 0 && x < size[2])
            add_products(input + (((at.item * size[0] + z) * size[1] + y) * size[2] + x) * taken,
                         taken, weights + tap * taken * given, given, sums);
    }
}

static void run_products(const sf_launch *conv, bool fuses) {
    const sf_card_tensor *output = &conv->output;
    const size_t taken = (size_t)conv->inputs[0].groups * SF_GROUP;
    const size_t given = (size_t)output->groups * SF_GROUP;
    require(output->values != conv->inputs[0].values && output->values != conv->addend);
    float *input = transposed(conv->inputs[0].values, 1, sf_card_pixels(conv->inputs) * taken);
    float *weights = transposed(conv->weights, given, sf_volume_of(conv->layer.kernel) * taken);
    float *sums = malloc(given * sizeof *sums);
    require(sums);
    for (int pixel = 0; pixel < (int)sf_card_pixels(output); pixel++) {
        memset(sums, 0, given * sizeof *sums);
        sum_window(conv, sf_position_of(output, pixel), input, weights, sums);
        for (int group = 0; group < output->groups; group++) {
            const size_t element = (size_t)pixel * output->groups + group;
            float *own = sums + group * SF_GROUP;
            if (fuses)
                sf_add_group(own, &conv->bias[group]);
            if (fuses && conv->addend)
                sf_add_group(own, &conv->addend[element]);
            for (int i = 0; fuses && conv->layer.relu && i < SF_GROUP; i++)
                own[i] = own[i] < 0 ? 0 : own[i];
            if (stand_in.wrong_products || (stand_in.wrong_in_3d && conv->layer.kernel[0] > 1))
                own[0] *= 0.5f;
            sf_store_group(&output->values[element], own, SF_GROUP);
        }
    }
    free(sums);
    free(weights);
    free(input);
}

static void multiply_row(const sf_product *product, const sf_half *left, const sf_half *right,
                         sf_half *result) {
    const size_t step = (size_t)product->right.row_step;
    const size_t to_column = product->right_is_turned ? step : 1,
                 to_term = product->right_is_turned ? 1 : step;
    for (int column = 0; column < product->columns; column++) {
        float sum = 0;
        for (int term = 0; term < product->terms; term++)
            sum +=
                sf_from_half(left[term]) * sf_from_half(right[column * to_column + term * to_term]);
        result[column] = sf_to_half(product->scale * sum);
    }
}

static sf_half *row_of(const sf_matrices *matrices, int matrix, int row) {
    return matrices->values + matrix * matrices->matrix_step + (size_t)row * matrices->row_step;
}

static slicefill_status multiply(sf_stream *stream, const sf_product *product,
                                 slicefill_error *error) {
    (void)error;
    require(stream && product->left.row_step >= product->terms &&
            product->result.row_step >= product->columns);
    for (int i = 0; i < product->count; i++)
        for (int row = 0; row < product->rows; row++)
            multiply_row(product, row_of(&product->left, i, row), row_of(&product->right, i, 0),
                         row_of(&product->result, i, row));
    return SLICEFILL_OK;
}

enum { WORKSPACE_BYTES = 1000 };

static slicefill_status plan_create(sf_stream *stream, const sf_launch *conv, sf_conv_plan **plan,
                                    size_t *workspace_bytes, slicefill_error *error) {
    (void)error;
    require(stream);
    *plan = counted(malloc(sizeof **plan));
    (*plan)->output = conv->output;
    *workspace_bytes = WORKSPACE_BYTES;
    stand_in.plans_made++;
    return SLICEFILL_OK;
}

static void plan_free(sf_conv_plan *plan) {
    discard(plan);
}

static slicefill_status convolve(sf_stream *stream, sf_conv_plan *plan, const sf_launch *conv,
                                 bool *fused, slicefill_error *error) {
    (void)error;
    require(stream && header_of(conv->workspace)->bytes >= WORKSPACE_BYTES &&
            !memcmp(&plan->output, &conv->output, offsetof(sf_card_tensor, values)));
    *fused = !stand_in.cannot_fuse;
    run_products(conv, *fused);
    return SLICEFILL_OK;
}

SLICEFILL_API const sf_driver SF_DRIVER = {
    "stand-in", find_card, enter,  leave,    stream_create, stream_free, wait_for, allocate,
    release,    copy,      launch, multiply, plan_create,   plan_free,   convolve};

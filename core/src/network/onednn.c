/* Convolutions on oneDNN. It compiles code for each size that it meets, which for a small tile
 * takes far longer than the convolution itself. So each layer is compiled once, as a product of its
 * weights with blocks of windows (windows.h), and those blocks tile an input of any size. */
#include "network/onednn.h"

#include "base/status.h"
#include "network/onednn_api.h"
#include "network/plain.h"
#include "network/windows.h"

#include <dnnl_debug.h>

/* Output pixels in a block. The first runs at full speed; the others finish a tensor exactly. */
static const int block_pixels[] = {96, 16, 4, 1};
enum { BLOCKS = sizeof block_pixels / sizeof *block_pixels };

/* Constant once built, so that all workers share it. */
typedef struct {
    dnnl_primitive_desc_t choice;
    dnnl_primitive_t primitive;
    dnnl_memory_t weights, bias; /* in the layouts that oneDNN chose */
    bool borrows_weights;        /* from the layer's first block */
} product;

/* The handles through which one worker shows its memory to one product. */
typedef struct {
    dnnl_memory_t input, output, scratch;
} handles;

typedef struct {
    dnnl_stream_t stream;
    handles *handles; /* [layer][block], each made when first needed */
    sf_buffer windows, scratch;
} lane;

typedef struct {
    sf_number_type type;
    dnnl_engine_t engine;
    int product_count, lane_count;
    product *products; /* [layer][block] */
    lane *lanes;       /* one for each worker */
    size_t scratch_bytes;
} runtime;

#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP
int omp_get_max_threads(void);
void omp_set_num_threads(int count);

/* Sets how many threads oneDNN may use on behalf of this one, and returns the earlier setting.
 * We need 1: our workers fill the cores already, and an OpenMP team hangs in a forked child. */
static int swap_thread_limit(int limit) {
    const int earlier = omp_get_max_threads();
    omp_set_num_threads(limit);
    return earlier;
}
#else
static int swap_thread_limit(int limit) {
    return limit;
}
#endif

/* Calls are chained, so that one place can release whatever was made before a failure. */
#define THEN(status, call) ((status) = (status) == dnnl_success ? (call) : (status))

static slicefill_status translate(dnnl_status_t status, slicefill_error *error) {
    if (status == dnnl_success)
        return SLICEFILL_OK;
    if (status == dnnl_out_of_memory)
        return SF_NO_MEMORY(error);
    return SF_FAIL(error, SLICEFILL_FAILED, "oneDNN failed: %s", dnnl_status2str(status));
}

static const sf_dnnl_layout *layout_of(const product *self, dnnl_query_t what, int index) {
    return dnnl_primitive_desc_query_md(self->choice, what, index);
}

static dnnl_status_t create_attributes(const sf_layer *layer, dnnl_primitive_attr_t *attributes) {
    dnnl_post_ops_t steps = NULL;
    dnnl_status_t status = dnnl_post_ops_create(&steps);
    if (layer->addend != SF_NO_LAYER)
        THEN(status, sf_dnnl_append_sum(steps));
    if (layer->relu)
        THEN(status, sf_dnnl_append_relu(steps));
    THEN(status, dnnl_primitive_attr_create(attributes));
    THEN(status, dnnl_primitive_attr_set_post_ops(*attributes, steps));
    /* With scratch memory of its own, a primitive could not serve two threads. */
    THEN(status, dnnl_primitive_attr_set_scratchpad_mode(*attributes, dnnl_scratchpad_mode_user));
    dnnl_post_ops_destroy(steps);
    return status;
}

/* The product is posed as a convolution with a kernel of 1. Unlike oneDNN 2's matmul, that keeps
 * its weights packed between calls on every instruction set. */
static dnnl_status_t compile(const runtime *all, const sf_layer *layer, int window, int pixels,
                             product *self) {
    const dnnl_data_type_t type = all->type == SF_BFLOAT16 ? dnnl_bf16 : dnnl_f32;
    const dnnl_dims_t taken = {1, window, pixels}, given = {1, layer->channels, pixels};
    const dnnl_dims_t matrix = {layer->channels, window, 1};
    sf_dnnl_layout *input = NULL, *weights = NULL, *bias = NULL, *output = NULL;
    dnnl_primitive_attr_t attributes = NULL;
    dnnl_status_t status = create_attributes(layer, &attributes);
    THEN(status, sf_dnnl_layout_create(&input, 3, taken, type, dnnl_nwc));
    THEN(status, sf_dnnl_layout_create(&weights, 3, matrix, type, dnnl_format_tag_any));
    THEN(status, sf_dnnl_layout_create(&bias, 1, matrix, dnnl_f32, dnnl_x));
    THEN(status, sf_dnnl_layout_create(&output, 3, given, dnnl_f32, dnnl_nwc));
    THEN(status,
         sf_dnnl_convolution(&self->choice, all->engine, input, weights, bias, output, attributes));
    THEN(status, dnnl_primitive_create(&self->primitive, self->choice));
    THEN(status, dnnl_memory_create(&self->bias, bias, all->engine, layer->bias));
    sf_dnnl_layout_destroy(input);
    sf_dnnl_layout_destroy(weights);
    sf_dnnl_layout_destroy(bias);
    sf_dnnl_layout_destroy(output);
    dnnl_primitive_attr_destroy(attributes);
    return status;
}

static dnnl_status_t pack_weights(const runtime *all, const sf_layer *layer, int window,
                                  product *self) {
    const dnnl_dims_t matrix = {layer->channels, window, 1};
    const sf_dnnl_layout *packed = layout_of(self, dnnl_query_weights_md, 0);
    dnnl_engine_t engine = all->engine;
    sf_dnnl_layout *stored = NULL;
    dnnl_memory_t source = NULL;
    dnnl_primitive_desc_t choice = NULL;
    dnnl_primitive_t reorder = NULL;
    dnnl_status_t status = sf_dnnl_layout_create(&stored, 3, matrix, dnnl_f32, dnnl_wio);
    THEN(status, dnnl_memory_create(&source, stored, engine, layer->weights));
    THEN(status, dnnl_memory_create(&self->weights, packed, engine, DNNL_MEMORY_ALLOCATE));
    THEN(status, dnnl_reorder_primitive_desc_create(&choice, stored, engine, packed, engine, NULL));
    THEN(status, dnnl_primitive_create(&reorder, choice));
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, source}, {DNNL_ARG_TO, self->weights}};
    THEN(status, dnnl_primitive_execute(reorder, all->lanes[0].stream, 2, arguments));
    THEN(status, dnnl_stream_wait(all->lanes[0].stream));
    dnnl_primitive_destroy(reorder);
    dnnl_primitive_desc_destroy(choice);
    dnnl_memory_destroy(source);
    sf_dnnl_layout_destroy(stored);
    return status;
}

static dnnl_status_t build_layer(runtime *all, const sf_graph *graph, int index) {
    const sf_layer *layer = &graph->layers[index];
    const int window = sf_volume_of(layer->kernel) * graph->layers[layer->inputs[0]].channels;
    product *first = &all->products[index * BLOCKS];
    dnnl_status_t status = dnnl_success;
    for (int block = 0; block < BLOCKS && status == dnnl_success; block++) {
        product *self = first + block;
        if (THEN(status, compile(all, layer, window, block_pixels[block], self)) != dnnl_success)
            break;
        self->borrows_weights =
            block > 0 && dnnl_memory_desc_equal(layout_of(self, dnnl_query_weights_md, 0),
                                                layout_of(first, dnnl_query_weights_md, 0));
        if (self->borrows_weights)
            self->weights = first->weights;
        else
            status = pack_weights(all, layer, window, self);
        const size_t bytes =
            dnnl_memory_desc_get_size(layout_of(self, dnnl_query_scratchpad_md, 0));
        all->scratch_bytes = bytes > all->scratch_bytes ? bytes : all->scratch_bytes;
    }
    return status;
}

static dnnl_status_t build(runtime *all, const sf_graph *graph, int workers) {
    all->products = calloc((size_t)graph->count * BLOCKS, sizeof *all->products);
    all->lanes = calloc((size_t)workers, sizeof *all->lanes);
    if (!all->products || !all->lanes)
        return dnnl_out_of_memory;
    all->product_count = graph->count * BLOCKS;
    all->lane_count = workers;
    dnnl_status_t status = dnnl_engine_create(&all->engine, dnnl_cpu, 0);
    for (lane *own = all->lanes; own < all->lanes + workers; own++) {
        own->handles = calloc((size_t)all->product_count, sizeof *own->handles);
        if (!own->handles)
            return dnnl_out_of_memory;
        THEN(status, dnnl_stream_create(&own->stream, all->engine, dnnl_stream_default_flags));
    }
    for (int i = 1; i < graph->count; i++)
        if (graph->layers[i].op == SF_OP_CONV)
            THEN(status, build_layer(all, graph, i));
    return status;
}

static slicefill_status open_as(sf_number_type type, const sf_graph *graph, int workers,
                                void **state, slicefill_error *error) {
    runtime *all = *state = calloc(1, sizeof *all);
    if (!all)
        return SF_NO_MEMORY(error);
    all->type = type;
    const int callers_limit = swap_thread_limit(1);
    const dnnl_status_t status = build(all, graph, workers);
    swap_thread_limit(callers_limit);
    return translate(status, error);
}

static slicefill_status open_float(const sf_graph *graph, int workers, void **state,
                                   slicefill_error *error) {
    return open_as(SF_FLOAT32, graph, workers, state, error);
}

static slicefill_status open_bfloat16(const sf_graph *graph, int workers, void **state,
                                      slicefill_error *error) {
    return open_as(SF_BFLOAT16, graph, workers, state, error);
}

static void close_runtime(void *state) {
    runtime *all = state;
    for (int i = 0; i < all->lane_count; i++) {
        lane *own = &all->lanes[i];
        for (int j = 0; own->handles && j < all->product_count; j++) {
            dnnl_memory_destroy(own->handles[j].input);
            dnnl_memory_destroy(own->handles[j].output);
            dnnl_memory_destroy(own->handles[j].scratch);
        }
        dnnl_stream_destroy(own->stream);
        free(own->handles);
        free(own->windows.allocation);
        free(own->scratch.allocation);
    }
    for (int i = 0; i < all->product_count; i++) {
        const product *self = &all->products[i];
        dnnl_memory_destroy(self->borrows_weights ? NULL : self->weights);
        dnnl_memory_destroy(self->bias);
        dnnl_primitive_destroy(self->primitive);
        dnnl_primitive_desc_destroy(self->choice);
    }
    if (all->engine)
        dnnl_engine_destroy(all->engine);
    free(all->lanes);
    free(all->products);
    free(all);
}

static dnnl_status_t point(dnnl_memory_t *handle, const runtime *all, const product *self,
                           dnnl_query_t what, void *data) {
    return *handle ? dnnl_memory_set_data_handle(*handle, data)
                   : dnnl_memory_create(handle, layout_of(self, what, 0), all->engine, data);
}

static dnnl_status_t multiply(const runtime *all, lane *own, int index, void *rows, float *output) {
    const product *self = &all->products[index];
    handles *shown = &own->handles[index];
    void *scratch = sf_buffer_reserve(&own->scratch, all->scratch_bytes);
    dnnl_status_t status = scratch ? dnnl_success : dnnl_out_of_memory;
    THEN(status, point(&shown->input, all, self, dnnl_query_src_md, rows));
    THEN(status, point(&shown->output, all, self, dnnl_query_dst_md, output));
    THEN(status, point(&shown->scratch, all, self, dnnl_query_scratchpad_md, scratch));
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_SRC, shown->input},
                                         {DNNL_ARG_WEIGHTS, self->weights},
                                         {DNNL_ARG_BIAS, self->bias},
                                         {DNNL_ARG_DST, shown->output},
                                         {DNNL_ARG_SCRATCHPAD, shown->scratch}};
    THEN(status, dnnl_primitive_execute(self->primitive, own->stream, 5, arguments));
    return THEN(status, dnnl_stream_wait(own->stream));
}

static slicefill_status conv(const sf_step *step) {
    const runtime *all = step->state;
    lane *own = &all->lanes[step->worker];
    sf_windows windows;
    if (!sf_windows_start(&windows, step, all->type, block_pixels[0], &own->windows))
        return SF_NO_MEMORY(step->error);
    const int callers_limit = swap_thread_limit(1);
    dnnl_status_t status = dnnl_success;
    float *output = step->output->values;
    int left = (int)sf_tensor_pixels(step->output);
    for (int block = 0; block < BLOCKS; block++)
        for (const int count = block_pixels[block]; left >= count; left -= count) {
            THEN(status, multiply(all, own, step->index * BLOCKS + block,
                                  sf_windows_next(&windows, count), output));
            output += count * step->output->channels;
        }
    swap_thread_limit(callers_limit);
    return translate(status, step->error);
}

bool sf_onednn_has_bfloat16(void) {
    /* Each instruction set's code holds the bits of all those that it includes. */
    const unsigned wanted = dnnl_cpu_isa_avx512_core_bf16;
    return (dnnl_get_effective_cpu_isa() & wanted) == wanted;
}

const sf_backend sf_onednn_backend = {"onednn", open_float, close_runtime,
                                      SF_PLAIN_OPERATIONS_WITH(conv)};
const sf_backend sf_onednn_bfloat16_backend = {"onednn-bf16", open_bfloat16, close_runtime,
                                               SF_PLAIN_OPERATIONS_WITH(conv)};

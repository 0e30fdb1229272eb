/* Products on oneDNN. Each size of block is compiled when it is first needed, and then shared. */
#include "network/matrix.h"

#include "base/status.h"
#include "network/onednn_api.h"

#include <dnnl_debug.h>
#include <pthread.h>

/* Calls are chained, so that one place can release whatever was made before a failure. */
#define SF_THEN(status, call) ((status) = (status) == dnnl_success ? (call) : (status))

typedef struct {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    sf_buffer scratch;
    int worker;
} sf_dnnl_lane;

struct sf_multiplier {
    dnnl_engine_t engine;
    int workers;
    sf_dnnl_lane lanes[]; /* one for each worker */
};

static const int block_rows[] = {384, 96, 48, 24, 20, 16, 12, 8, 4, 2, 1};
enum { BLOCKS = sizeof block_rows / sizeof *block_rows };

/* Constant once it has weights. */
typedef struct {
    dnnl_primitive_desc_t choice;
    dnnl_primitive_t primitive;
    dnnl_memory_t weights, bias; /* in the layouts that oneDNN chose */
    bool borrows_weights;        /* from a block of another size */
} product;

/* The handles through which one worker shows its memory to one product. */
typedef struct {
    dnnl_memory_t input, output, scratch;
} handles;

struct sf_matrix {
    sf_matrix_form form;
    pthread_mutex_t building;
    product products[BLOCKS];
    sf_multiplier *multiplier;
    handles shown[]; /* [worker][block] */
};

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

static slicefill_status translate(dnnl_status_t status, slicefill_error *error) {
    if (status == dnnl_success)
        return SLICEFILL_OK;
    if (status == dnnl_out_of_memory)
        return SF_NO_MEMORY(error);
    return SF_FAIL(error, SLICEFILL_FAILED, "oneDNN failed: %s", dnnl_status2str(status));
}

slicefill_status sf_multiplier_create(int workers, sf_multiplier **multiplier,
                                      slicefill_error *error) {
    sf_multiplier *all = *multiplier =
        calloc(1, sizeof *all + (size_t)workers * sizeof *all->lanes);
    if (!all)
        return SF_NO_MEMORY(error);
    all->workers = workers;
    const int callers_limit = swap_thread_limit(1);
    dnnl_status_t status = dnnl_engine_create(&all->engine, dnnl_cpu, 0);
    for (int i = 0; i < workers; i++) {
        sf_dnnl_lane *own = &all->lanes[i];
        *own = (sf_dnnl_lane){.engine = all->engine, .worker = i};
        SF_THEN(status, dnnl_stream_create(&own->stream, all->engine, dnnl_stream_default_flags));
    }
    swap_thread_limit(callers_limit);
    return translate(status, error);
}

void sf_multiplier_free(sf_multiplier *multiplier) {
    if (!multiplier)
        return;
    for (int i = 0; i < multiplier->workers; i++) {
        dnnl_stream_destroy(multiplier->lanes[i].stream);
        free(multiplier->lanes[i].scratch.allocation);
    }
    if (multiplier->engine)
        dnnl_engine_destroy(multiplier->engine);
    free(multiplier);
}

/* Each instruction set's code holds the bits of all those that it includes. */
static bool may_use(unsigned instructions) {
    return (dnnl_get_effective_cpu_isa() & instructions) == instructions;
}

bool sf_matrix_has_bfloat16(void) {
    return may_use(dnnl_cpu_isa_avx512_core_bf16);
}

sf_byte_instructions sf_matrix_byte_instructions(void) {
    if (may_use(dnnl_cpu_isa_avx512_core))
        return may_use(dnnl_cpu_isa_avx512_core_vnni) ? SF_BYTES_AVX512_VNNI : SF_BYTES_NONE;
    if (may_use(dnnl_cpu_isa_avx2_vnni))
        return SF_BYTES_AVX_VNNI;
    return may_use(dnnl_cpu_isa_avx2) ? SF_BYTES_AVX2 : SF_BYTES_NONE;
}

int sf_block_at_most(size_t rows) {
    const int *size = block_rows;
    while (*size > 1 && (size_t)*size > rows)
        size++;
    return *size;
}

int sf_block_at_least(int rows) {
    const int *size = block_rows;
    while (*size > 1 && size[1] >= rows)
        size++;
    return *size;
}

sf_matrix *sf_matrix_create(sf_multiplier *multiplier, sf_matrix_form form) {
    sf_matrix *matrix =
        calloc(1, sizeof *matrix + (size_t)multiplier->workers * BLOCKS * sizeof(handles));
    if (matrix) {
        matrix->form = form;
        matrix->multiplier = multiplier;
        pthread_mutex_init(&matrix->building, NULL);
    }
    return matrix;
}

static void clear_product(product *self) {
    dnnl_memory_destroy(self->borrows_weights ? NULL : self->weights);
    dnnl_memory_destroy(self->bias);
    dnnl_primitive_destroy(self->primitive);
    dnnl_primitive_desc_destroy(self->choice);
    *self = (product){0};
}

void sf_matrix_free(sf_matrix *matrix) {
    if (!matrix)
        return;
    for (int i = 0; i < matrix->multiplier->workers * BLOCKS; i++) {
        dnnl_memory_destroy(matrix->shown[i].input);
        dnnl_memory_destroy(matrix->shown[i].output);
        dnnl_memory_destroy(matrix->shown[i].scratch);
    }
    for (int i = 0; i < BLOCKS; i++)
        clear_product(&matrix->products[i]);
    pthread_mutex_destroy(&matrix->building);
    free(matrix);
}

static const sf_dnnl_layout *layout_of(const product *self, dnnl_query_t what) {
    return dnnl_primitive_desc_query_md(self->choice, what, 0);
}

static dnnl_status_t create_attributes(const sf_matrix_form *form,
                                       dnnl_primitive_attr_t *attributes) {
    dnnl_post_ops_t steps = NULL;
    dnnl_status_t status = dnnl_post_ops_create(&steps);
    if (!form->derive_weights && form->layer->addend != SF_NO_LAYER)
        SF_THEN(status, sf_dnnl_append_sum(steps));
    if (!form->derive_weights && form->layer->relu)
        SF_THEN(status, sf_dnnl_append_relu(steps));
    SF_THEN(status, dnnl_primitive_attr_create(attributes));
    SF_THEN(status, dnnl_primitive_attr_set_post_ops(*attributes, steps));
    /* With scratch memory of its own, a primitive could not serve two threads. */
    SF_THEN(status,
            dnnl_primitive_attr_set_scratchpad_mode(*attributes, dnnl_scratchpad_mode_user));
    dnnl_post_ops_destroy(steps);
    return status;
}

/* Without groups, oneDNN has more kernels to choose from. */
static dnnl_status_t create_weights_layout(const sf_matrix_form *form, dnnl_data_type_t type,
                                           bool as_stored, sf_dnnl_layout **layout) {
    const dnnl_dims_t sizes = {form->groups, form->given, form->taken, 1};
    const bool grouped = form->groups > 1;
    const dnnl_format_tag_t stored = grouped ? dnnl_wigo : dnnl_wio;
    const dnnl_dims_t alone = {form->given, form->taken, 1};
    return sf_dnnl_layout_create(layout, 3 + grouped, grouped ? sizes : alone, type,
                                 as_stored ? stored : dnnl_format_tag_any);
}

/* The product is posed as a convolution with a kernel of 1. Unlike oneDNN 2's matmul, that keeps
 * its weights packed between calls on every instruction set. */
static dnnl_status_t compile(const sf_matrix_form *form, dnnl_engine_t engine, int rows,
                             product *self) {
    const dnnl_data_type_t type = form->type == SF_BFLOAT16 ? dnnl_bf16 : dnnl_f32;
    const dnnl_dims_t taken = {1, form->groups * form->taken, rows};
    const dnnl_dims_t given = {1, form->groups * form->given, rows};
    sf_dnnl_layout *input = NULL, *weights = NULL, *bias = NULL, *output = NULL;
    dnnl_primitive_attr_t attributes = NULL;
    dnnl_status_t status = create_attributes(form, &attributes);
    SF_THEN(status, sf_dnnl_layout_create(&input, 3, taken, type, dnnl_nwc));
    SF_THEN(status, create_weights_layout(form, type, false, &weights));
    SF_THEN(status, sf_dnnl_layout_create(&output, 3, given, dnnl_f32, dnnl_nwc));
    if (!form->derive_weights) {
        const dnnl_dims_t count = {form->given};
        SF_THEN(status, sf_dnnl_layout_create(&bias, 1, count, dnnl_f32, dnnl_x));
        SF_THEN(status, dnnl_memory_create(&self->bias, bias, engine, form->layer->bias));
    }
    SF_THEN(status,
            sf_dnnl_convolution(&self->choice, engine, input, weights, bias, output, attributes));
    SF_THEN(status, dnnl_primitive_create(&self->primitive, self->choice));
    sf_dnnl_layout_destroy(input);
    sf_dnnl_layout_destroy(weights);
    sf_dnnl_layout_destroy(bias);
    sf_dnnl_layout_destroy(output);
    dnnl_primitive_attr_destroy(attributes);
    return status;
}

static dnnl_status_t pack_weights(const sf_matrix_form *form, const sf_dnnl_lane *lane,
                                  product *self) {
    const sf_dnnl_layout *packed = layout_of(self, dnnl_query_weights_md);
    dnnl_engine_t engine = lane->engine;
    sf_dnnl_layout *stored = NULL;
    dnnl_memory_t source = NULL;
    dnnl_primitive_desc_t choice = NULL;
    dnnl_primitive_t reorder = NULL;
    void *weights = form->derive_weights ? DNNL_MEMORY_ALLOCATE : form->layer->weights;
    dnnl_status_t status = create_weights_layout(form, dnnl_f32, true, &stored);
    SF_THEN(status, dnnl_memory_create(&source, stored, engine, weights));
    if (SF_THEN(status, dnnl_memory_get_data_handle(source, &weights)) == dnnl_success &&
        form->derive_weights)
        form->derive_weights(form->layer, form->taken, weights);
    SF_THEN(status, dnnl_memory_create(&self->weights, packed, engine, DNNL_MEMORY_ALLOCATE));
    SF_THEN(status,
            dnnl_reorder_primitive_desc_create(&choice, stored, engine, packed, engine, NULL));
    SF_THEN(status, dnnl_primitive_create(&reorder, choice));
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, source}, {DNNL_ARG_TO, self->weights}};
    SF_THEN(status, dnnl_primitive_execute(reorder, lane->stream, 2, arguments));
    SF_THEN(status, dnnl_stream_wait(lane->stream));
    dnnl_primitive_destroy(reorder);
    dnnl_primitive_desc_destroy(choice);
    dnnl_memory_destroy(source);
    sf_dnnl_layout_destroy(stored);
    return status;
}

static dnnl_status_t build(sf_matrix *matrix, const sf_dnnl_lane *lane, int block) {
    product *self = &matrix->products[block];
    dnnl_status_t status = compile(&matrix->form, lane->engine, block_rows[block], self);
    for (const product *other = matrix->products;
         status == dnnl_success && !self->weights && other < matrix->products + BLOCKS; other++)
        if (other->weights && dnnl_memory_desc_equal(layout_of(self, dnnl_query_weights_md),
                                                     layout_of(other, dnnl_query_weights_md))) {
            self->weights = other->weights;
            self->borrows_weights = true;
        }
    if (!self->weights)
        SF_THEN(status, pack_weights(&matrix->form, lane, self));
    if (status != dnnl_success)
        clear_product(self);
    return status;
}

static dnnl_status_t point(dnnl_memory_t *handle, const sf_dnnl_lane *lane, const product *self,
                           dnnl_query_t what, const void *data) {
    return *handle ? dnnl_memory_set_data_handle(*handle, (void *)data)
                   : dnnl_memory_create(handle, layout_of(self, what), lane->engine, (void *)data);
}

static dnnl_status_t multiply(sf_matrix *matrix, sf_dnnl_lane *lane, const void *rows, int count,
                              float *output) {
    int block = 0;
    while (block_rows[block] > count)
        block++;
    const product *self = &matrix->products[block];
    handles *shown = &matrix->shown[lane->worker * BLOCKS + block];
    dnnl_status_t status = dnnl_success;
    if (!shown->input) { /* this worker has not seen it built */
        pthread_mutex_lock(&matrix->building);
        status = self->weights ? dnnl_success : build(matrix, lane, block);
        pthread_mutex_unlock(&matrix->building);
        if (status != dnnl_success)
            return status;
    }
    void *scratch = sf_buffer_reserve(
        &lane->scratch, dnnl_memory_desc_get_size(layout_of(self, dnnl_query_scratchpad_md)));
    status = scratch ? dnnl_success : dnnl_out_of_memory;
    SF_THEN(status, point(&shown->input, lane, self, dnnl_query_src_md, rows));
    SF_THEN(status, point(&shown->output, lane, self, dnnl_query_dst_md, output));
    SF_THEN(status, point(&shown->scratch, lane, self, dnnl_query_scratchpad_md, scratch));
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_SRC, shown->input},
                                         {DNNL_ARG_WEIGHTS, self->weights},
                                         {DNNL_ARG_DST, shown->output},
                                         {DNNL_ARG_SCRATCHPAD, shown->scratch},
                                         {DNNL_ARG_BIAS, self->bias}};
    SF_THEN(status,
            dnnl_primitive_execute(self->primitive, lane->stream, self->bias ? 5 : 4, arguments));
    return SF_THEN(status, dnnl_stream_wait(lane->stream));
}

slicefill_status sf_matrix_multiply(sf_matrix *matrix, const sf_step *step, const void *rows,
                                    int count, float *output) {
    const int callers_limit = swap_thread_limit(1);
    const dnnl_status_t status =
        multiply(matrix, &matrix->multiplier->lanes[step->worker], rows, count, output);
    swap_thread_limit(callers_limit);
    return translate(status, step->error);
}

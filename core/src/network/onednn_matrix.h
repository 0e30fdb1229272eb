/* Products of rows with a layer's weights, on oneDNN. It compiles code for each size that it meets,
 * which for a small tile takes far longer than the product itself. So rows go in blocks of a few
 * fixed sizes, each compiled when it is first needed and then shared by all workers. */
#ifndef SF_ONEDNN_MATRIX_H
#define SF_ONEDNN_MATRIX_H

#include "network/windows.h"

#include <dnnl.h>

/* Calls are chained, so that one place can release whatever was made before a failure. */
#define SF_THEN(status, call) ((status) = (status) == dnnl_success ? (call) : (status))

typedef struct {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    sf_buffer scratch;
    int worker;
} sf_dnnl_lane;

/* Each row holds `groups` runs of `taken` numbers. Each run has its own weights, and gives `given`
 * floats. */
typedef struct {
    sf_number_type type;
    int groups, taken, given;
    const sf_layer *layer;
    /* NULL for the layer's own weights, which come with its bias, addend and ReLU. Otherwise this
     * writes weights[taken][groups][given], which come alone. */
    void (*derive_weights)(const sf_layer *layer, int taken, float *weights);
} sf_matrix_form;

typedef struct sf_matrix sf_matrix;

/* NULL when memory runs out. */
sf_matrix *sf_matrix_create(sf_matrix_form form, int workers);
void sf_matrix_free(sf_matrix *matrix);

/* The nearest sizes of a block, up to 384 rows. */
int sf_block_at_most(size_t rows);
int sf_block_at_least(int rows);

/* `count` is the size of a block. Workers may call this at the same time. */
dnnl_status_t sf_matrix_multiply(sf_matrix *matrix, sf_dnnl_lane *lane, const void *rows, int count,
                                 float *output);

#endif

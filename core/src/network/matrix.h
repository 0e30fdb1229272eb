/* Products of rows with a layer's weights. A build has either onednn_matrix.c or blas_matrix.c, and
 * SF_MATRIX_LIBRARY names it. oneDNN compiles code for each size that it meets, which for a small
 * tile takes far longer than the product itself. So rows go in blocks of a few fixed sizes. */
#ifndef SF_MATRIX_H
#define SF_MATRIX_H

#include "network/windows.h"

/* What the library keeps for all of a network's matrices. Free it also after a failure. */
typedef struct sf_multiplier sf_multiplier;
slicefill_status sf_multiplier_create(int workers, sf_multiplier **multiplier,
                                      slicefill_error *error);
void sf_multiplier_free(sf_multiplier *multiplier);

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
sf_matrix *sf_matrix_create(sf_multiplier *multiplier, sf_matrix_form form);
void sf_matrix_free(sf_matrix *matrix);

/* Whether the library and this CPU multiply bfloat16 faster than float. */
bool sf_matrix_has_bfloat16(void);

/* The best instructions for products of bytes, where those beat the library's floats. */
typedef enum {
    SF_BYTES_NONE,
    SF_BYTES_AVX2,
    SF_BYTES_AVX_VNNI,
    SF_BYTES_AVX512_VNNI
} sf_byte_instructions;
sf_byte_instructions sf_matrix_byte_instructions(void); /* only with SF_QUANTISED */

/* The nearest sizes of a block, up to 384 rows. */
int sf_block_at_most(size_t rows);
int sf_block_at_least(int rows);

/* `count` is the size of a block. The steps of different workers may call this at the same time. */
slicefill_status sf_matrix_multiply(sf_matrix *matrix, const sf_step *step, const void *rows,
                                    int count, float *output);

#endif

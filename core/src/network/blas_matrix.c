/* Products on BLAS, for ARM: Apple's Accelerate, or OpenBLAS. */
#include "network/matrix.h"

#include "base/numeric.h"

/* Declared here, since each library keeps its header in another place. */
enum { ROW_MAJOR = 101, AS_STORED = 111, MOST_ROWS = 384 };
void cblas_sgemm(int order, int left_form, int right_form, int rows, int columns, int depth,
                 float factor, const float *left, int left_pitch, const float *right,
                 int right_pitch, float kept, float *output, int output_pitch);

#ifndef __APPLE__
void openblas_set_num_threads(int count);
#endif

struct sf_matrix {
    sf_matrix_form form;
    float derived[];
};

slicefill_status sf_multiplier_create(int workers, sf_multiplier **multiplier,
                                      slicefill_error *error) {
    (void)workers, (void)error;
    *multiplier = NULL; /* BLAS needs nothing kept */
#ifndef __APPLE__
    openblas_set_num_threads(1); /* our workers fill the cores already */
#endif
    return SLICEFILL_OK;
}

void sf_multiplier_free(sf_multiplier *multiplier) {
    (void)multiplier;
}

sf_matrix *sf_matrix_create(sf_multiplier *multiplier, sf_matrix_form form) {
    (void)multiplier;
    const size_t count = form.derive_weights ? (size_t)form.taken * form.groups * form.given : 0;
    sf_matrix *matrix = malloc(sizeof *matrix + count * sizeof(float));
    if (!matrix)
        return NULL;
    matrix->form = form;
    if (form.derive_weights)
        form.derive_weights(form.layer, form.taken, matrix->derived);
    return matrix;
}

void sf_matrix_free(sf_matrix *matrix) {
    free(matrix);
}

bool sf_matrix_has_bfloat16(void) {
    return false;
}

int sf_block_at_most(size_t rows) {
    return rows < MOST_ROWS ? (int)rows : MOST_ROWS;
}

int sf_block_at_least(int rows) {
    return rows;
}

static SF_VECTORISED(void, add_bias, (const sf_layer *layer, int count, float *restrict output),
                     (layer, count, output)) {
    const float lowest = layer->relu ? 0 : -INFINITY, *restrict bias = layer->bias;
    const int channels = layer->channels;
    for (int row = 0; row < count; row++, output += channels)
        for (int c = 0; c < channels; c++)
            output[c] = sf_maxf(output[c] + bias[c], lowest);
}

slicefill_status sf_matrix_multiply(sf_matrix *matrix, const sf_step *step, const void *rows,
                                    int count, float *output) {
    (void)step;
    const sf_matrix_form *form = &matrix->form;
    const bool is_own = !form->derive_weights, adds = is_own && form->layer->addend != SF_NO_LAYER;
    const float *weights = is_own ? form->layer->weights : matrix->derived;
    const int taken = form->taken, given = form->given, groups = form->groups;
    for (int group = 0; group < groups; group++)
        cblas_sgemm(ROW_MAJOR, AS_STORED, AS_STORED, count, given, taken, 1,
                    (const float *)rows + group * taken, groups * taken, weights + group * given,
                    groups * given, adds, output + group * given, groups * given);
    if (is_own)
        add_bias(form->layer, count, output);
    return SLICEFILL_OK;
}

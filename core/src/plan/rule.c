#include "plan/rule.h"

#include <string.h>

enum { WIDTH = 32 };

/* Each table has a row for each input, and then one of biases. */
typedef struct {
    float shared[SF_PAIR_VALUES + SF_SCAN_VALUES + 1][WIDTH];
    float own_end[SF_END_VALUES][WIDTH], other_end[SF_END_VALUES][WIDTH]; /* without biases */
    float hidden[WIDTH + 1][WIDTH];
    float output[WIDTH];
    float output_bias;
} rule_weights;

static const rule_weights weights =
#include "plan/rule_weights.inc"
    ;

static inline void add_products(float sums[restrict WIDTH], const float *restrict inputs, int count,
                                const float (*restrict rows)[WIDTH]) {
    for (int i = 0; i < count; i++)
        SF_EACH_LANE (lane, WIDTH)
            sums[lane] += inputs[i] * rows[i][lane];
}

SF_VECTORISED(float, sf_rule_logit, (const sf_evidence *evidence), (evidence)) {
    enum { SHARED = SF_PAIR_VALUES + SF_SCAN_VALUES };
    float values[SHARED + 2 * SF_END_VALUES], shared[WIDTH], sums[2][WIDTH];
    memcpy(values, evidence, sizeof values);
    memcpy(shared, weights.shared[SHARED], sizeof shared);
    add_products(shared, values, SHARED, weights.shared);
    const float *ends[2] = {values + SHARED, values + SHARED + SF_END_VALUES};
    float seen[WIDTH] = {0}, hidden[WIDTH];
    for (int side = 0; side < 2; side++) {
        memcpy(sums[side], shared, sizeof shared);
        add_products(sums[side], ends[side], SF_END_VALUES, weights.own_end);
        add_products(sums[side], ends[!side], SF_END_VALUES, weights.other_end);
        SF_EACH_LANE (lane, WIDTH)
            seen[lane] += sf_maxf(sums[side][lane], 0);
    }
    memcpy(hidden, weights.hidden[WIDTH], sizeof hidden);
    add_products(hidden, seen, WIDTH, weights.hidden);
    float logit = weights.output_bias;
    for (int i = 0; i < WIDTH; i++)
        logit += sf_maxf(hidden[i], 0) * weights.output[i];
    return logit;
}

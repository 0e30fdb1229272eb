#include "network/quantised_weights.h"

#include "base/numeric.h"
#include "network/buffer.h"

/* Rounding moves each of the weights that share a 16-bit sum by up to 1. */
enum { LARGEST_SUM = INT16_MAX / UINT8_MAX - 2 * SF_GROUP_QUADS };

/* One block of a layer's output channels. */
typedef struct {
    const sf_layer *layer;
    const sf_quantised_weights *form;
    int taken, first, count;
} block;

/* Gives `rows[byte of the kernel][channel in the block]`, with zeros where there is no weight. */
static inline void gather(const block *own, float (*rows)[SF_BLOCK]) {
    const sf_layer *layer = own->layer;
    const sf_quantised_weights *form = own->form;
    const float *from = layer->weights + own->first;
    memset(rows, 0, (size_t)form->groups * SF_GROUP_BYTES * sizeof *rows);
    for (int tap = 0; tap < sf_volume_of(layer->kernel); tap++) {
        float(*to)[SF_BLOCK] = rows + tap / layer->kernel[2] * form->run_groups * SF_GROUP_BYTES +
                               tap % layer->kernel[2] * form->pixel_bytes;
        for (int c = 0; c < own->taken; c++, from += layer->channels)
            if (own->count == SF_BLOCK)
                memcpy(to[c], from, sizeof *to);
            else
                memcpy(to[c], from, (size_t)own->count * sizeof *from);
    }
}

static inline void choose_steps(float (*rows)[SF_BLOCK], int groups, float *restrict steps) {
    float largest[SF_BLOCK] = {0};
    for (int pair = 0; pair < 2 * groups; pair++) {
        float(*first)[SF_BLOCK] = rows + pair / 2 * SF_GROUP_BYTES + pair % 2 * 2;
        SF_EACH_LANE (c, SF_BLOCK) {
            float above = 0, below = 0;
#pragma GCC unroll 12
            for (int i = 0; i < 2 * SF_GROUP_QUADS; i++) {
                const float weight = first[i / 2 * SF_QUAD + i % 2][c];
                above += sf_maxf(weight, 0);
                below += sf_maxf(-weight, 0);
            }
            largest[c] = sf_maxf(largest[c], sf_maxf(above, below));
        }
    }
    SF_EACH_LANE (c, SF_BLOCK)
        steps[c] = sf_maxf(largest[c] / LARGEST_SUM, 1e-30f);
}

/* Neighbouring pixels are much alike, so each tap makes up for the rounding of the one before. */
static inline void round_rows(const block *own, float (*rows)[SF_BLOCK], int8_t *integers) {
    const sf_quantised_weights *form = own->form;
    const int across = own->layer->kernel[2], runs = form->groups / form->run_groups;
    float per_step[SF_BLOCK], totals[SF_BLOCK] = {0};
    SF_EACH_LANE (c, SF_BLOCK)
        per_step[c] = 1 / form->steps[own->first + c];
    for (int channel = 0; channel < own->taken; channel++) {
        float owed[SF_BLOCK] = {0};
        for (int run = 0; run < runs; run++)
            for (int i = 0; i < across; i++) {
                const int x = run % 2 ? across - 1 - i : i;
                float *row =
                    rows[run * form->run_groups * SF_GROUP_BYTES + x * form->pixel_bytes + channel];
                SF_EACH_LANE (c, SF_BLOCK) {
                    const float wanted = row[c] * per_step[c] + owed[c];
                    row[c] = sf_nearest(wanted);
                    owed[c] = wanted - row[c];
                    totals[c] += row[c];
                }
            }
    }
    memcpy(form->totals + own->first, totals, sizeof totals);
    for (int quad = 0; quad < form->groups * SF_GROUP_QUADS; quad++, rows += SF_QUAD) {
        uint32_t packed[SF_BLOCK];
        SF_EACH_LANE (c, SF_BLOCK)
            packed[c] = ((uint32_t)(int)rows[0][c] & 0xff) |
                        ((uint32_t)(int)rows[1][c] & 0xff) << 8 |
                        ((uint32_t)(int)rows[2][c] & 0xff) << 16 | (uint32_t)(int)rows[3][c] << 24;
        memcpy(integers + quad * sizeof packed, packed, sizeof packed);
    }
}

static SF_VECTORISED(void, quantise_block,
                     (const block *own, float (*rows)[SF_BLOCK], int8_t *integers),
                     (own, rows, integers)) {
    gather(own, rows);
    choose_steps(rows, own->form->groups, own->form->steps + own->first);
    round_rows(own, rows, integers);
}

static int divided_up(int a, int b) {
    return (a + b - 1) / b;
}

bool sf_quantise_weights(const sf_layer *layer, int taken, sf_quantised_weights *weights) {
    weights->pixel_bytes = divided_up(taken, SF_QUAD) * SF_QUAD;
    weights->run_groups = divided_up(layer->kernel[2] * weights->pixel_bytes, SF_GROUP_BYTES);
    weights->groups = layer->kernel[0] * layer->kernel[1] * weights->run_groups;
    weights->blocks = divided_up(layer->channels, SF_BLOCK);
    const size_t channels = (size_t)weights->blocks * SF_BLOCK;
    const size_t depth = (size_t)weights->groups * SF_GROUP_BYTES;
    sf_buffer memory = {0};
    weights->steps = sf_buffer_reserve(&memory, channels * (3 * sizeof(float) + depth));
    weights->allocation = memory.allocation;
    float(*rows)[SF_BLOCK] = weights->steps ? malloc(depth * sizeof *rows) : NULL;
    if (!rows)
        return false;
    weights->totals = weights->steps + channels;
    weights->bias = weights->totals + channels;
    weights->integers = (int8_t *)(weights->bias + channels);
    memcpy(weights->bias, layer->bias, (size_t)layer->channels * sizeof(float));
    for (int first = 0; first < layer->channels; first += SF_BLOCK) {
        const block own = {layer, weights, taken, first, sf_min(SF_BLOCK, layer->channels - first)};
        quantise_block(&own, rows, weights->integers + (size_t)first * depth);
    }
    free(rows);
    return true;
}

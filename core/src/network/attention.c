/* Attention among the pixels of a plane. Queries lie along the vector lanes, so the softmax needs
 * no sums across lanes. Keys come a block at a time, and what was summed before is rescaled when a
 * higher score turns up (Milakov and Gimelshein's online softmax), so memory is constant. */
#include "network/elements.h"
#include "network/pixels.h"
#include "network/plain.h"

enum { QUERIES = 32, KEYS = 64, ROWS = 4 }; /* ROWS of QUERIES fit in registers */

typedef float lanes[QUERIES];

typedef struct {
    const float *values;
    int rows, columns;
    int row_pitch, column_pitch;
} matrix;

/* Adds `left` times `right` to `sums`, which has room for a multiple of ROWS. */
static SF_VECTORISED(void, add_product, (matrix left, lanes *restrict right, lanes *restrict sums),
                     (left, right, sums)) {
    for (int first = 0; first < left.rows; first += ROWS) {
        const float *rows[ROWS];
        lanes block[ROWS] = {0};
        for (int r = 0; r < ROWS; r++)
            rows[r] = left.values + sf_min(first + r, left.rows - 1) * left.row_pitch;
        for (int i = 0; i < left.columns; i++)
            for (int r = 0; r < ROWS; r++)
                for (int q = 0; q < QUERIES; q++)
                    block[r][q] += rows[r][i * left.column_pitch] * right[i][q];
        for (int r = 0; r < ROWS; r++)
            for (int q = 0; q < QUERIES; q++)
                sums[first + r][q] += block[r][q];
    }
}

typedef struct {
    alignas(64) lanes highest;         /* score so far */
    lanes total;                       /* of exp(score - highest) */
    lanes mixed[SF_MAX_HEAD_CHANNELS]; /* the values, weighted by the same */
} softmax;

/* Turns a block's scores into its weights, and brings what was summed before to their scale. */
static SF_VECTORISED(void, weigh,
                     (softmax *restrict running, int width, lanes *restrict scores, int count),
                     (running, width, scores, count)) {
    lanes highest, shrink;
    for (int q = 0; q < QUERIES; q++)
        highest[q] = running->highest[q];
    for (int k = 0; k < count; k++)
        for (int q = 0; q < QUERIES; q++)
            highest[q] = sf_maxf(highest[q], scores[k][q]);
    for (int q = 0; q < QUERIES; q++) {
        shrink[q] = sf_exp(running->highest[q] - highest[q]);
        running->highest[q] = highest[q];
        running->total[q] *= shrink[q];
    }
    for (int k = 0; k < count; k++)
        for (int q = 0; q < QUERIES; q++)
            running->total[q] += scores[k][q] = sf_exp(scores[k][q] - highest[q]);
    for (int c = 0; c < width; c++)
        for (int q = 0; q < QUERIES; q++)
            running->mixed[c][q] *= shrink[q];
}

/* One head's results for up to QUERIES pixels of plane `z`, from pixel `first`. */
static void attend(const sf_step *step, int z, int head, int first) {
    const int channels = step->layer->channels, width = channels / step->layer->groups;
    const int pixels = step->output->height * step->output->width, pitch = 3 * channels;
    const int count = sf_min(QUERIES, pixels - first);
    const float *input = sf_tensor_at(step->inputs[0], z, 0, 0) + head * width;
    const float scale = 1 / sqrtf((float)width);
    alignas(64) lanes queries[SF_MAX_HEAD_CHANNELS];
    softmax running = {0};
    for (int q = 0; q < QUERIES; q++) {
        running.highest[q] = -INFINITY;
        for (int c = 0; c < width; c++)
            queries[c][q] = q < count ? scale * input[(first + q) * pitch + c] : 0;
    }
    for (int start = 0; start < pixels; start += KEYS) {
        const int keys = sf_min(KEYS, pixels - start);
        const float *block = input + start * pitch;
        alignas(64) lanes scores[KEYS] = {0};
        add_product((matrix){block + channels, keys, width, pitch, 1}, queries, scores);
        weigh(&running, width, scores, keys);
        add_product((matrix){block + 2 * channels, width, keys, 1, pitch}, scores, running.mixed);
    }
    float *output = sf_tensor_at(step->output, z, 0, 0) + head * width;
    for (int q = 0; q < count; q++) {
        float values[SF_MAX_HEAD_CHANNELS];
        for (int c = 0; c < width; c++)
            values[c] = running.mixed[c][q] / running.total[q];
        sf_store(step->layer, values, width, output + (first + q) * channels);
    }
}

slicefill_status sf_plain_attention(const sf_step *step) {
    const sf_tensor *output = step->output;
    for (int z = 0; z < output->depth; z++)
        for (int head = 0; head < step->layer->groups; head++)
            for (int first = 0; first < output->height * output->width; first += QUERIES)
                attend(step, z, head, first);
    return SLICEFILL_OK;
}

/* Batch, layer and group norms. */
#include "base/status.h"
#include "network/elements.h"
#include "network/pixels.h"
#include "network/plain.h"

#include <stdlib.h>

typedef struct {
    float mean, factor;
} standard;

/* In double precision, so that a variance that is small beside the mean survives. */
static inline void add_moments(const float *restrict values, int count, double *restrict sums,
                               double *restrict squares) {
    for (int i = 0; i < count; i++) {
        sums[i] += values[i];
        squares[i] += (double)values[i] * values[i];
    }
}

/* From `parts` sums and sums of squares, which hold `count` values between them. */
static inline standard standard_of(const double *sums, const double *squares, int parts,
                                   double count, float epsilon) {
    double sum = 0, square = 0;
    for (int i = 0; i < parts; i++) {
        sum += sums[i];
        square += squares[i];
    }
    const double mean = sum / count;
    const float variance = sf_maxf((float)(square / count - mean * mean), 0);
    return (standard){(float)mean, sf_norm_factor(variance, epsilon)};
}

static inline standard standard_of_pixel(const sf_layer *layer, const float *pixel) {
    enum { LANES = 16 };
    double sums[LANES] = {0}, squares[LANES] = {0};
    for (int first = 0; first < layer->channels; first += LANES)
        add_moments(pixel + first, sf_min(LANES, layer->channels - first), sums, squares);
    return standard_of(sums, squares, LANES, layer->channels, layer->epsilon);
}

/* Channel c is standardised by `standards[c * advance]`. */
static inline void finish_pixel(const sf_layer *layer, const float *pixel,
                                const standard *standards, int advance, float *output) {
    for (int first = 0; first < layer->channels; first += RUN) {
        const int count = sf_min(RUN, layer->channels - first);
        float values[RUN];
        for (int i = 0, c = first; i < count; i++, c++) {
            const standard *own = &standards[c * advance];
            values[i] = (pixel[c] - own->mean) * own->factor * layer->weights[c] + layer->bias[c];
        }
        sf_store(layer, values, count, output + first);
    }
}

/* `sums` has room for two numbers for each channel, and `standards` for one. */
static SF_VECTORISED(void, norm_groups,
                     (const sf_step *step, int z, double *sums, standard *standards),
                     (step, z, sums, standards)) {
    const sf_layer *layer = step->layer;
    const int channels = layer->channels, each = channels / layer->groups;
    const int pixels = step->output->height * step->output->width;
    const float *input = sf_tensor_at(step->inputs[0], z, 0, 0);
    float *output = sf_tensor_at(step->output, z, 0, 0);
    double *squares = sums + channels;
    for (int c = 0; c < channels; c++)
        sums[c] = squares[c] = 0;
    for (int i = 0; i < pixels; i++)
        add_moments(input + i * channels, channels, sums, squares);
    for (int c = 0; c < channels; c++)
        standards[c] = c % each ? standards[c - 1]
                                : standard_of(sums + c, squares + c, each, (double)each * pixels,
                                              layer->epsilon);
    for (int i = 0; i < pixels; i++)
        finish_pixel(layer, input + i * channels, standards, 1, output + i * channels);
}

static SF_VECTORISED(void, norm_pixels, (const sf_step *step), (step)) {
    const sf_layer *layer = step->layer;
    FOR_EACH_IN_TENSOR (z, y, x, step->output) {
        const float *pixel = sf_tensor_at(step->inputs[0], z, y, x);
        const standard own =
            layer->over == SF_OVER_PIXEL ? standard_of_pixel(layer, pixel) : (standard){0, 1};
        finish_pixel(layer, pixel, &own, 0, sf_tensor_at(step->output, z, y, x));
    }
}

slicefill_status sf_plain_norm(const sf_step *step) {
    if (step->layer->over != SF_OVER_GROUP) {
        norm_pixels(step);
        return SLICEFILL_OK;
    }
    const size_t channels = (size_t)step->layer->channels;
    double *sums = calloc(2 * channels, sizeof *sums);
    standard *standards = calloc(channels, sizeof *standards);
    const bool room = sums && standards;
    for (int z = 0; room && z < step->output->depth; z++)
        norm_groups(step, z, sums, standards);
    free(sums);
    free(standards);
    return room ? SLICEFILL_OK : SF_NO_MEMORY(step->error);
}

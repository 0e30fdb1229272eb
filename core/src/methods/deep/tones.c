#include "methods/deep/tones.h"

#include "base/numeric.h"

#include <stdlib.h>

enum { MOST_SAMPLES = 256 };
static const float BAND = 4; /* pixels around the outline */

/* Keeps an even selection of the values, sorted, and returns how many. */
static size_t thin_and_sort(float *values, size_t count) {
    const size_t kept = count < MOST_SAMPLES ? count : MOST_SAMPLES;
    for (size_t i = 0; i < kept; i++)
        values[i] = values[i * count / kept];
    qsort(values, kept, sizeof *values, sf_compare_floats);
    return kept;
}

static size_t gather(float *const images[2], const float *const distances[2], size_t count,
                     float from, float to, float *values) {
    size_t found = 0;
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < count; i++)
            if (distances[side][i] > from && distances[side][i] < to && isfinite(images[side][i]))
                values[found++] = images[side][i];
    return found;
}

SF_VECTORISED static void normalise(float *image, size_t count, float centre, float scale) {
    for (size_t i = 0; i < count; i++)
        image[i] = sf_tone(image[i], centre, scale);
}

void sf_tones_normalise(const sf_tones *tones, float *image, size_t count) {
    normalise(image, count, tones->centre, 1 / tones->spread);
}

static void weigh_evidence(sf_tones *tones, float *const images[2], const float *const distances[2],
                           size_t count) {
    float bins[2][SF_TONE_BINS + 2] = {{0}}, totals[2] = {1, 1};
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < count; i++)
            if (distances[side][i] > -2 * BAND && distances[side][i] < 1.5f * BAND) {
                const int inside = distances[side][i] < 0;
                bins[inside][1 + (int)(sf_tone_bin(images[side][i]) + 0.5f)]++;
                totals[inside]++;
            }
    const float unseen = 0.005f + 0.5f / sf_minf(totals[0], totals[1]);
    for (int bin = 0; bin < SF_TONE_BINS; bin++) {
        float share[2];
        for (int i = 0; i < 2; i++)
            share[i] = (bins[i][bin] + 2 * bins[i][bin + 1] + bins[i][bin + 2]) / (4 * totals[i]);
        tones->evidence[bin] = logf((share[1] + unseen) / (share[0] + unseen));
    }
}

sf_tones sf_tones_fit(sf_arena *arena, float *const images[2], const float *const distances[2],
                      size_t count) {
    const sf_arena_mark mark = arena->top;
    float *values = SF_NEW(arena, float, 2 * count);
    sf_tones tones = {.spread = 1};
    size_t found = thin_and_sort(values, gather(images, distances, count, -INFINITY, 0, values));
    if (found)
        tones.centre = values[found / 2];

    found = gather(images, distances, count, -BAND, BAND, values);
    float largest = 0;
    for (size_t i = 0; i < found; i++) {
        values[i] = fabsf(values[i] - tones.centre);
        largest = sf_maxf(largest, values[i]);
    }
    tones.blank = largest == 0;
    found = thin_and_sort(values, found);
    if (found) {
        /* The floors serve scans that are flat over most of the band. */
        const float spread = sf_maxf(values[found / 2], 0.1f * values[found * 9 / 10]);
        tones.spread = spread > 1e-30f ? spread : largest > 1e-30f ? 0.1f * largest : 1;
    }
    arena->top = mark;
    for (int side = 0; side < 2; side++)
        sf_tones_normalise(&tones, images[side], count);
    weigh_evidence(&tones, images, distances, count);
    return tones;
}

#include "methods/deep/tones.h"

#include "base/numeric.h"

#include <float.h>
#include <string.h>

enum { MOST_SAMPLES = 256, LANES = 16 };
static const float BAND = 4; /* pixels around the outline */

/* Keeps an even selection of the values, and returns how many. */
static size_t thin(float *values, size_t count) {
    const size_t kept = count < MOST_SAMPLES ? count : MOST_SAMPLES;
    for (size_t i = 0; kept < count && i < MOST_SAMPLES; i++)
        values[i] = values[i * count / MOST_SAMPLES];
    return kept;
}

/* What would stand at `rank` if they were sorted. For so few, counting is quicker than sorting. */
static SF_VECTORISED(float, value_at_rank, (const float *values, size_t count, size_t rank),
                     (values, count, rank)) {
    float low = -INFINITY, high = INFINITY; /* it lies from one to the other */
    for (size_t i = 0; i < count; i++) {
        if (values[i] <= low || values[i] >= high)
            continue;
        unsigned below = 0;
        for (size_t j = 0; j < count; j++)
            below += values[j] < values[i];
        *(below <= rank ? &low : &high) = values[i];
    }
    return low;
}

static inline bool is_wanted(float value, float distance, float from, float to) {
    return (distance > from) & (distance < to) & (fabsf(value) < INFINITY);
}

/* Appends the finite values whose distance lies between two bounds, and returns the new end. */
static SF_VECTORISED(float *, gather,
                     (const float *image, const float *distances, size_t count, float from,
                      float to, float *restrict end),
                     (image, distances, count, from, to, end)) {
    for (size_t i = 0; i < count; i += LANES) {
        int wanted = -1;
        if (i + LANES <= count) {
            wanted = 0;
            SF_EACH_LANE (lane, LANES)
                wanted += is_wanted(image[i + lane], distances[i + lane], from, to);
        }
        if (wanted == LANES)
            end = (float *)memcpy(end, image + i, LANES * sizeof *end) + LANES;
        for (size_t j = i; wanted && wanted != LANES && j < i + LANES && j < count; j++) {
            *end = image[j];
            end += is_wanted(image[j], distances[j], from, to);
        }
    }
    return end;
}

static size_t gather_both(float *const images[2], const float *const distances[2], size_t count,
                          float from, float to, float *values) {
    float *end = gather(images[0], distances[0], count, from, to, values);
    return (size_t)(gather(images[1], distances[1], count, from, to, end) - values);
}

static SF_VECTORISED(void, normalise, (float *image, size_t count, float centre, float scale),
                     (image, count, centre, scale)) {
    for (size_t i = 0; i < count; i++)
        image[i] = sf_tone(image[i], centre, scale);
}

void sf_tones_normalise(const sf_tones *tones, float *image, size_t count) {
    normalise(image, count, tones->centre, 1 / tones->spread);
}

static void weigh_evidence(sf_tones *tones, float *const images[2], const float *const distances[2],
                           size_t count, float *values) {
    /* Outside, and inside. No distance is between 0 and the smallest normal number. */
    const float bounds[2][2] = {{-FLT_MIN, 1.5f * BAND}, {-2 * BAND, 0}};
    float bins[2][SF_TONE_BINS + 2] = {{0}}, totals[2];
    for (int inside = 0; inside < 2; inside++) {
        const size_t found =
            gather_both(images, distances, count, bounds[inside][0], bounds[inside][1], values);
        for (size_t i = 0; i < found; i++)
            bins[inside][1 + (int)(sf_tone_bin(values[i]) + 0.5f)]++;
        totals[inside] = 1 + (float)found;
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
    size_t found = thin(values, gather_both(images, distances, count, -INFINITY, 0, values));
    if (found)
        tones.centre = value_at_rank(values, found, found / 2);

    found = gather_both(images, distances, count, -BAND, BAND, values);
    float largest = 0;
    for (size_t i = 0; i < found; i++) {
        values[i] = fabsf(values[i] - tones.centre);
        largest = sf_maxf(largest, values[i]);
    }
    tones.blank = largest == 0;
    found = thin(values, found);
    if (found) {
        /* The floors serve scans that are flat over most of the band. */
        const float spread = sf_maxf(value_at_rank(values, found, found / 2),
                                     0.1f * value_at_rank(values, found, found * 9 / 10));
        tones.spread = spread > 1e-30f ? spread : largest > 1e-30f ? 0.1f * largest : 1;
    }
    for (int side = 0; side < 2; side++)
        sf_tones_normalise(&tones, images[side], count);
    weigh_evidence(&tones, images, distances, count, values);
    arena->top = mark;
    return tones;
}

/* Each class's density at a pixel's intensity is estimated with a triangular kernel, which unlike a
 * mean and variance copes with surroundings of several tissues. All sums are of whole numbers, so
 * they do not depend on the order of the scan. */
#include "methods/morphology/intensity.h"

#include "shapes/regions.h"

#include <stdlib.h>

/* The window has 2 RADIUS + 1 samples a side, STRIDE apart in units of a pixel's shorter side. */
enum { RADIUS = 2, STRIDE = 2, ONE = 1024 /* in fixed point */ };

/* The kernel's half width, as a share of the contrast. */
#define KERNEL_WIDTH 0.6f
/* Added to both densities, so that an intensity that is rare in both classes counts for little. */
#define DENSITY_FLOOR (0.16f * ONE)

typedef struct {
    sf_mask mask;
    sf_field image;
} drawn_slice;

static drawn_slice read_drawn(const sf_job *job, const sf_contour *contour, sf_box box) {
    return (drawn_slice){sf_mask_crop(job->scratch, contour->mask, box),
                         sf_job_image(job, contour->slice, box)};
}

/* Stores the finite differences across an outline, and returns their count. They are taken a pixel
 * further out and in than the outline itself, past most of the blur. */
static size_t outline_differences(const sf_job *job, const sf_contour *contour,
                                  float *differences) {
    static const int directions[4][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};
    const sf_box box = contour->mask.box;
    if (sf_box_is_empty(box))
        return 0;
    const drawn_slice drawn = read_drawn(job, contour, sf_box_grow(box, 2, 2));
    size_t count = 0;
    for (int v = box.v0; v < box.v1; v++) {
        for (int u = box.u0; u < box.u1; u++) {
            const uint8_t *inside = drawn.mask.pixels + sf_box_index(drawn.mask.box, u, v);
            const float *value = drawn.image.values + sf_box_index(drawn.mask.box, u, v);
            for (int i = 0; i < 4 && *inside; i++) {
                const int du = directions[i][0], dv = directions[i][1];
                const int out = du + dv * sf_box_width(drawn.mask.box);
                if (inside[out] || !sf_box_holds(job->bounds, u + du, v + dv))
                    continue;
                differences[count] = fabsf(value[2 * out] - value[inside[-out] ? -out : 0]);
                count += isfinite(differences[count]) ? 1 : 0;
            }
        }
    }
    return count;
}

float sf_outline_contrast(const sf_job *job) {
    const sf_arena_mark mark = job->scratch->top;
    const size_t edges = 4 * (job->low.area + job->high.area);
    float *differences = SF_NEW(job->scratch, float, edges);
    size_t count = outline_differences(job, &job->low, differences);
    count += outline_differences(job, &job->high, differences + count);
    qsort(differences, count, sizeof *differences, sf_compare_floats);
    const float median = count ? differences[count / 2] : 0;
    job->scratch->top = mark;
    return median;
}

typedef struct {
    drawn_slice drawn[2];
    int strides[2]; /* between samples along u and v, in elements */
    float slope;    /* of the kernel */
} classifier;

/* The evidence of one pixel, in fixed point. Samples that are not finite are left out. */
static int classify(const classifier *window, size_t at, float intensity) {
    int samples = 0, inner_samples = 0, likeness = 0, inner_likeness = 0;
    for (int i = 0; i < 2; i++) {
        const float *values = window->drawn[i].image.values + at;
        const uint8_t *inside = window->drawn[i].mask.pixels + at;
        for (int dv = -RADIUS; dv <= RADIUS; dv++) {
            for (int du = -RADIUS; du <= RADIUS; du++) {
                const int offset = du * window->strides[0] + dv * window->strides[1];
                const float difference = fabsf(values[offset] - intensity);
                const int usable = difference < INFINITY;
                const int weight = (int)sf_maxf(ONE - difference * window->slope, 0);
                samples += usable;
                likeness += weight;
                inner_samples += usable & inside[offset];
                inner_likeness += weight * inside[offset];
            }
        }
    }
    if (inner_samples == 0 || inner_samples == samples)
        return 0;
    const float inner = (float)inner_likeness / (float)inner_samples;
    const float outer = (float)(likeness - inner_likeness) / (float)(samples - inner_samples);
    return (int)(ONE * (outer - inner) / (outer + inner + 2 * DENSITY_FLOOR));
}

/* A 3 by 3 binomial mean, against noise. */
static float smoothed(const int16_t *centre, int width) {
    int sum = 0;
    for (int dv = -1; dv <= 1; dv++)
        for (int du = -1; du <= 1; du++)
            sum += centre[du + dv * width] * (2 - abs(du)) * (2 - abs(dv));
    return (float)sum / (16 * ONE);
}

sf_field sf_intensity_evidence(const sf_job *job, int slice, sf_mask doubtful, float contrast) {
    sf_arena *arena = job->scratch;
    const sf_field evidence = sf_field_constant(arena, doubtful.box, 0);
    const sf_arena_mark mark = arena->top;
    const int stride_u = sf_max(1, (int)lroundf(STRIDE / job->pixel[0]));
    const int stride_v = sf_max(1, (int)lroundf(STRIDE / job->pixel[1]));
    const sf_box box = sf_box_grow(doubtful.box, RADIUS * stride_u, RADIUS * stride_v);
    const classifier window = {{read_drawn(job, &job->low, box), read_drawn(job, &job->high, box)},
                               {stride_u, stride_v * sf_box_width(box)},
                               ONE / (KERNEL_WIDTH * contrast)};
    const sf_field hidden = sf_job_image(job, slice, box);
    const sf_regions doubts = sf_regions_find(arena, doubtful);
    const sf_span *end = doubts.spans + doubts.span_count;
    int16_t *votes = SF_ZEROED(arena, int16_t, sf_box_area(box));
    for (const sf_span *span = doubts.spans; span < end; span++) {
        for (int u = span->u0; u < span->u1; u++) {
            const size_t at = sf_box_index(box, u, span->v);
            votes[at] = (int16_t)classify(&window, at, hidden.values[at]);
        }
    }
    for (const sf_span *span = doubts.spans; span < end; span++)
        for (int u = span->u0; u < span->u1; u++)
            evidence.values[sf_box_index(evidence.box, u, span->v)] =
                smoothed(votes + sf_box_index(box, u, span->v), sf_box_width(box));
    arena->top = mark;
    return evidence;
}

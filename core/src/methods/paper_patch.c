/* Section numbers are the paper's; docs/deep-paper.md says what it leaves open. */
#include "methods/paper_patch.h"

#include "base/status.h"

#include <string.h>

enum { SIDE = SF_PATCH_SIDE, PIXELS = SIDE * SIDE, PLANES = SF_PATCH_PLANES, CHANNELS = 2 };
enum { MARGIN = 10, RUN_SLICES = 3 };

/* Section 2.2: water is 1000, and so is the inside of a contour. */
static const float water = 1000, brightest = 4191, inside = 1000;

/* ---- Crops ---- */

static sf_crop crop_within(const sf_job *job, sf_box half) {
    sf_box drawn = {0};
    for (int v = half.v0; v < half.v1; v++)
        for (int u = half.u0; u < half.u1; u++)
            if (sf_mask_at(job->low.mask, u, v) || sf_mask_at(job->high.mask, u, v))
                drawn = sf_box_union(drawn, (sf_box){u, v, u + 1, v + 1});
    const int width = sf_box_width(drawn), height = sf_box_height(drawn);
    const int side = sf_max(width, height) + 2 * MARGIN;
    const sf_box square = sf_box_move((sf_box){0, 0, side, side}, drawn.u0 - (side - width) / 2,
                                      drawn.v0 - (side - height) / 2);
    return (sf_crop){square, square};
}

/* The widest band of columns [*from, *to) that is empty on both drawn slices, and has some of each
 * on its left and on its right. False if there is none. */
static bool find_parting(const sf_job *job, int *from, int *to) {
    const sf_box both = sf_box_intersection(job->low.mask.box, job->high.mask.box);
    const sf_box either = sf_box_union(job->low.mask.box, job->high.mask.box);
    *from = *to = 0;
    for (int u = both.u0, start = u; u < both.u1; u++) {
        bool drawn = false;
        for (int v = either.v0; v < either.v1 && !drawn; v++)
            drawn = sf_mask_at(job->low.mask, u, v) || sf_mask_at(job->high.mask, u, v);
        if (drawn && u - start > *to - *from) {
            *from = start;
            *to = u;
        }
        start = drawn ? u + 1 : start;
    }
    return *to > *from;
}

/* Section 2.2: a square with a margin; one each for the left and right parts of paired organs. */
static int find_crops(const sf_job *job, sf_crop crops[2]) {
    const sf_box drawn = sf_box_union(job->low.mask.box, job->high.mask.box);
    int from, to;
    if (!find_parting(job, &from, &to)) {
        crops[0] = crop_within(job, drawn);
        return 1;
    }
    crops[0] = crop_within(job, (sf_box){drawn.u0, drawn.v0, from, drawn.v1});
    crops[1] = crop_within(job, (sf_box){to, drawn.v0, drawn.u1, drawn.v1});
    const int middle = from + (to - from) / 2;
    crops[0].own.u1 = sf_min(crops[0].own.u1, middle);
    crops[1].own.u0 = sf_max(crops[1].own.u0, middle);
    return 2;
}

/* ---- Which slice goes on which plane (section 2.3, points 4 and 5) ---- */

static int run_count(const sf_job *job) {
    const int hidden = job->high.slice - job->low.slice - 1;
    return (hidden + RUN_SLICES - 1) / RUN_SLICES;
}

/* Runs take turns at the hidden slices. */
static void choose_slices(const sf_job *job, int run, sf_patch *patch) {
    const int first = job->low.slice + 1, last = job->high.slice - 1, runs = run_count(job);
    int middle[RUN_SLICES] = {0}, count = 0;
    /* A run that is one short is made up with the gap's first slice, or else with its last. */
    const bool is_short = runs > 1 && first + run + (RUN_SLICES - 1) * runs > last;
    if (is_short && run > 0)
        middle[count++] = first;
    for (int slice = first + run; slice <= last; slice += runs)
        middle[count++] = slice;
    if (is_short && run == 0)
        middle[count++] = last;
    /* A structure that spans just three slices, like the paper's transverse colon. */
    const int ends = first == last && !job->before && !job->after ? 2 : 1;
    for (int plane = 0; plane < PLANES; plane++) {
        const int slice = plane < ends             ? job->low.slice
                          : plane >= PLANES - ends ? job->high.slice
                                                   : middle[(plane - 1) * count / (PLANES - 2)];
        patch->slices[plane] = slice;
        patch->fills[plane] = slice >= first && slice <= last && (slice - first) % runs == run;
    }
}

/* ---- Resampling ---- */

/* Resizes the columns of a `length` x `width` array to `resized` values each, and transposes it. */
static SF_VECTORISED(float *, resize_and_turn,
                     (sf_arena * arena, const float *values, int length, int width, int resized),
                     (arena, values, length, width, resized)) {
    float *result = SF_NEW(arena, float, (size_t)width *(size_t)resized);
    float *restrict sums = SF_NEW(arena, float, (size_t)width);
    const float step = (float)length / (float)resized, reach = sf_maxf(step, 1);
    for (int i = 0; i < resized; i++) {
        const float centre = ((float)i + 0.5f) * step - 0.5f;
        const int last = sf_min((int)(centre + reach), length - 1);
        float total = 0;
        memset(sums, 0, (size_t)width * sizeof *sums);
        for (int from = sf_max((int)ceilf(centre - reach), 0); from <= last; from++) {
            const float weight = reach - fabsf((float)from - centre);
            total += weight;
            for (int j = 0; j < width; j++)
                sums[j] += weight * values[(size_t)from * width + j];
        }
        for (int j = 0; j < width; j++)
            result[(size_t)j * resized + i] = sums[j] / total;
    }
    return result;
}

float *sf_resize_square(sf_arena *arena, const float *values, int side, int resized) {
    const float *turned = resize_and_turn(arena, values, side, side, resized);
    return resize_and_turn(arena, turned, side, resized, resized);
}

/* ---- Patches ---- */

static void draw_plane(const sf_job *job, sf_box square, int slice, float *plane) {
    const sf_arena_mark mark = job->scratch->top;
    const sf_field field = sf_job_image(job, slice, square);
    const size_t area = sf_box_area(square);
    for (size_t i = 0; i < area; i++) /* NaN becomes air */
        field.values[i] = sf_clampf(field.values[i] + water, 0, brightest);
    const float *image = sf_resize_square(job->scratch, field.values, sf_box_width(square), SIDE);
    const float *contour = NULL;
    if (slice == job->low.slice || slice == job->high.slice) {
        const sf_contour *drawn = slice == job->low.slice ? &job->low : &job->high;
        const sf_mask mask = sf_mask_crop(job->scratch, drawn->mask, square);
        for (size_t i = 0; i < area; i++)
            field.values[i] = mask.pixels[i] * inside;
        contour = sf_resize_square(job->scratch, field.values, sf_box_width(square), SIDE);
    }
    for (int i = 0; i < PIXELS; i++) {
        plane[i * CHANNELS] = image[i];
        plane[i * CHANNELS + 1] = contour ? contour[i] : 0;
    }
    job->scratch->top = mark;
}

slicefill_status sf_for_each_patch(const sf_job *job, sf_patch_user *use, void *user) {
    const size_t plane_size = PIXELS * CHANNELS;
    float *values = SF_NEW(job->scratch, float, PLANES *plane_size);
    sf_crop crops[2];
    for (int part = 0, parts = find_crops(job, crops); part < parts; part++)
        for (int run = 0; run < run_count(job); run++) {
            sf_patch patch = {.crop = crops[part], .input = {PLANES, SIDE, SIDE, CHANNELS, values}};
            choose_slices(job, run, &patch);
            for (int i = 0; i < PLANES; i++) {
                float *plane = values + i * plane_size;
                if (i > 0 && patch.slices[i] == patch.slices[i - 1])
                    memcpy(plane, plane - plane_size, plane_size * sizeof *plane);
                else
                    draw_plane(job, patch.crop.square, patch.slices[i], plane);
            }
            SF_TRY(use(job, &patch, user));
        }
    return SLICEFILL_OK;
}

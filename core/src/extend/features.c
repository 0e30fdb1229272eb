#include "extend/features.h"

#include "methods/deep/carry.h"
#include "shapes/distance.h"

#include <stdlib.h>
#include <string.h>

/* In the window's pixels. */
enum { PAD = SF_CARRY_BORDER, CONTOUR_SIZE = 14, LEAST_SIDE = 24, SQUARE = 64, USUAL_SIDE = 256 };

static float pixel_area(const sf_job *job) {
    return job->pixel[0] * job->pixel[1];
}

/* Any contour is shown at about one size, unless that would make it thin. */
static float choose_scale(const sf_job *job, const sf_contour *end) {
    const float least_depth = 1.5f;
    const sf_arena_mark mark = job->scratch->top;
    const float depth =
        sf_field_depth(sf_signed_distance(job->scratch, end->mask, end->mask.box, job->pixel));
    job->scratch->top = mark;
    const float size = sqrtf((float)end->area * pixel_area(job));
    const float spread = sqrtf((float)sf_box_area(end->mask.box) * pixel_area(job));
    return sf_maxf(sf_minf(roundf(size / CONTOUR_SIZE), floorf(depth / least_depth)),
                   ceilf(spread / USUAL_SIDE));
}

static const sf_contour *last_contour(const sf_job *job) {
    return job->tip->side ? &job->high : &job->low;
}

sf_window sf_tip_window(const sf_job *job) {
    const sf_contour *end = last_contour(job);
    sf_window window = {.scale = choose_scale(job, end)};
    const sf_box box = end->mask.box;
    const int extent[2] = {sf_box_width(box), sf_box_height(box)}, corner[2] = {box.u0, box.v0};
    const float size = sqrtf((float)end->area * pixel_area(job)) / window.scale;
    const int margin = sf_clamp((int)(size / 2), 6, 10);
    int sides[2], start[2];
    for (int i = 0; i < 2; i++) {
        window.step[i] = sf_max((int)lroundf(window.scale / job->pixel[i]), 1);
        const int side = extent[i] / window.step[i] + 2 * margin + SF_WINDOW_MULTIPLE - 1;
        sides[i] = sf_max(side - side % SF_WINDOW_MULTIPLE, LEAST_SIDE);
    }
    if (sf_max(sides[0], sides[1]) <= SQUARE)
        sides[0] = sides[1] = sf_max(sides[0], sides[1]);
    for (int i = 0; i < 2; i++)
        start[i] = corner[i] - (sides[i] * window.step[i] - extent[i]) / 2;
    window.width = sides[0];
    window.height = sides[1];
    window.box = (sf_box){start[0], start[1], start[0] + sides[0] * window.step[0],
                          start[1] + sides[1] * window.step[1]};
    return window;
}

/* Thin slices are taken several at a step, but the drawing's own pace is 3 to 8 steps. */
static int choose_stride(const sf_job *job, float scale) {
    const float pixels_a_step = 1.6f, pace = sf_tip_pace(job->tip);
    const float stride = roundf(pixels_a_step * scale / job->slice_spacing);
    return sf_max((int)(pace > 0 ? sf_clampf(stride, ceilf(pace / 8), pace / 3) : stride), 1);
}

/* The mean evidence within the last contour, less that in a band around it. */
static float contrast_of(const sf_tip_scene *scene, const float *image) {
    const float band = 4;
    float sums[2] = {0}, counts[2] = {1e-3f, 1e-3f};
    for (size_t i = 0; i < sf_window_pixels(&scene->padded); i++)
        if (scene->distances[i] < band) {
            sums[scene->distances[i] < 0] += sf_evidence_feature(&scene->tones, image[i]);
            counts[scene->distances[i] < 0]++;
        }
    return sums[1] / counts[1] - sums[0] / counts[0];
}

sf_tip_scene sf_tip_scene_create(const sf_job *job, sf_window window) {
    const sf_contour *end = last_contour(job), *inner = job->tip->side ? job->after : job->before;
    sf_tip_scene scene = {job, end, inner ? inner : end, job->tip->side ? -1 : 1, .window = window};
    scene.stride = choose_stride(job, scene.window.scale);
    scene.padded = sf_window_grow(scene.window, PAD);
    const size_t count = sf_window_pixels(&scene.padded);
    const sf_contour *both[2] = {end, scene.inner};
    const float *distances[2];
    for (int i = 0; i < 2; i++) {
        float *own = sf_window_distances(job, &scene.padded, both[i]->mask);
        scene.distances = i ? scene.distances : own;
        distances[i] = own;
        scene.contours[i] = SF_NEW(job->scratch, float, count);
        sf_squash(own, count, SF_FARTHEST, scene.contours[i]);
        scene.images[i] = job->image ? sf_window_image(job, &scene.padded, both[i]->slice) : NULL;
    }
    scene.depth = sf_field_depth(
        (sf_field){{0, 0, scene.padded.width, scene.padded.height}, scene.distances});
    if (job->image)
        scene.tones = sf_tones_fit(job->scratch, scene.images, distances, count);
    if (scene.tones.blank)
        scene.images[0] = scene.images[1] = NULL;
    if (scene.images[0])
        scene.contrast = contrast_of(&scene, scene.images[0]);
    return scene;
}

int sf_tip_distance(const sf_tip_scene *scene, int step) {
    const int reach = scene->job->high.slice - scene->job->low.slice - 1;
    return (step - 1) * scene->stride < reach ? sf_min(step * scene->stride, reach) : 0;
}

/* An ellipsoid's area is a parabola along any axis. This continues the one through the last three
 * contours, or with fewer a sphere's, and gives the area as a share of the last contour's. Past the
 * end it is below 0. */
static float rounded_share(const sf_job *job, int distance) {
    const float *areas = job->tip->areas, *depths = job->tip->depths;
    float bend = -(float)M_PI * job->slice_spacing * job->slice_spacing / pixel_area(job),
          slope = 0;
    if (areas[1] > 0) {
        slope = (areas[0] - areas[1]) / depths[1];
        if (areas[2] > 0)
            bend =
                sf_minf((slope - (areas[1] - areas[2]) / (depths[2] - depths[1])) / depths[2], 0);
        slope += bend * depths[1];
    }
    return 1 + (slope + bend * (float)distance) * (float)distance / areas[0];
}

static const float *rounded_tip(const sf_tip_scene *scene, float share) {
    const size_t count = sf_window_pixels(&scene->padded);
    const float width = copysignf(sqrtf(sf_minf(fabsf(share), 1)), share);
    float *plane = SF_NEW(scene->job->scratch, float, count);
    for (size_t i = 0; i < count; i++)
        plane[i] = scene->distances[i] + (1 - width) * (scene->depth + 0.5f);
    sf_squash(plane, count, SF_FARTHEST, plane);
    return plane;
}

static const float *image_at(const sf_tip_scene *scene, int distance) {
    float *image =
        sf_window_image(scene->job, &scene->padded, scene->end->slice + scene->way * distance);
    sf_tones_normalise(&scene->tones, image, sf_window_pixels(&scene->padded));
    return image;
}

/* The volume's last slice is followed by the one before it, so that nothing marks the edge. */
static const float *image_ahead(const sf_tip_scene *scene, int distance) {
    const int ahead = scene->end->slice + scene->way * (distance + 1);
    return image_at(scene, distance + (ahead >= 0 && ahead < scene->job->image->size[2] ? 1 : -1));
}

enum { END, INNER, ROUNDED, IMAGE, BEHIND, AHEAD, END_IMAGE, EVIDENCE, CARRIED, CARRIED_BOTH };

static void add_images(const sf_tip_scene *scene, int step, const float *planes[SF_TIP_PLANES]) {
    sf_arena *arena = scene->job->scratch;
    const size_t count = sf_window_pixels(&scene->padded);
    const int distance = sf_tip_distance(scene, step);
    planes[IMAGE] = image_at(scene, distance);
    planes[BEHIND] = image_at(scene, (step - 1) * scene->stride);
    planes[AHEAD] = image_ahead(scene, distance);
    planes[END_IMAGE] = scene->images[0];
    float *evidence = SF_NEW(arena, float, count);
    for (size_t i = 0; i < count; i++)
        evidence[i] = sf_evidence_feature(&scene->tones, planes[IMAGE][i]);
    planes[EVIDENCE] = evidence;
    const sf_carry_planes carry =
        sf_carry_contours(arena, scene->images, scene->contours, planes[IMAGE], scene->padded.width,
                          scene->padded.height);
    planes[CARRIED] = carry.carried[0];
    planes[CARRIED_BOTH] = carry.carried[2];
}

static float log_ratio(float a, float b, float most) {
    return sf_clampf(logf(a / b), -most, most);
}

void sf_tip_features(const sf_tip_scene *scene, int step, int channels, float *values) {
    const sf_job *job = scene->job;
    const sf_tip *tip = job->tip;
    const sf_arena_mark mark = job->scratch->top;
    const int distance = sf_tip_distance(scene, step);
    const float share = rounded_share(job, distance);
    const float *planes[SF_TIP_PLANES] = {scene->contours[0], scene->contours[1],
                                          rounded_tip(scene, share)};
    const bool sees = scene->images[0], is_single = tip->contours == 1;
    if (sees)
        add_images(scene, step, planes);
    const float size = sqrtf((float)scene->end->area * pixel_area(job));
    const float pace = sf_tip_pace(tip), slices = (float)distance;
    /* Each is held to the range that training covers. */
    const float constants[SF_TIP_FEATURES - SF_TIP_PLANES] = {
        sees,
        is_single,
        log_ratio(size / scene->window.scale, 10, 2),
        log_ratio((float)scene->stride * job->slice_spacing / scene->window.scale, 2, 2),
        log_ratio(slices * job->slice_spacing / size, 0.4f, 2),
        step == 1,
        sf_clampf(share, -2, 2),
        is_single ? 0 : 2 * sf_minf(slices / pace, 2) - 1.5f,
        is_single ? 0 : log_ratio(pace, 4 * (float)scene->stride, 2),
        is_single ? 0 : log_ratio(pace * job->slice_spacing, size, 2),
        is_single ? 0 : log_ratio(tip->areas[0], tip->areas[1], 3),
        is_single ? 0 : 2 * tip->depths[1] / tip->longest - 2,
        tip->contours > 2 && tip->shortest == tip->longest,
        log_ratio(tip->areas[0], tip->largest, 4) / 2,
        log_ratio(tip->opposite, tip->largest, 4) / 2,
        log_ratio((float)tip->contours, 3, 1.5f),
        scene->contrast,
        sees ? contrast_of(scene, planes[IMAGE]) : 0};
    for (int v = 0; v < scene->window.height; v++)
        for (int u = 0; u < scene->window.width; u++, values += channels) {
            const size_t at = (size_t)(v + PAD) * (size_t)scene->padded.width + (size_t)u + PAD;
            for (int plane = 0; plane < SF_TIP_PLANES; plane++)
                values[plane] = planes[plane] ? planes[plane][at] : 0;
            memcpy(values + SF_TIP_PLANES, constants, sizeof constants);
        }
    job->scratch->top = mark;
}

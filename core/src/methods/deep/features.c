#include "methods/deep/features.h"

#include "methods/deep/carry.h"
#include "methods/deep/planes.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* In the window's pixels: distances saturate here, and the prior's a little sooner. */
enum { FARTHEST = SF_FARTHEST, PRIOR_FARTHEST = 8, PAD = SF_CARRY_BORDER };

static void add_morphs(sf_scene *scene, const sf_clusters *clusters) {
    const sf_job *job = scene->job;
    const sf_matching *matching = &clusters->shapes.matching;
    int margin[2];
    for (int i = 0; i < 2; i++)
        margin[i] = (int)ceilf((PRIOR_FARTHEST + 1) * scene->window.scale / job->pixel[i]);
    const sf_box reach = sf_box_grow(scene->window.box, margin[0], margin[1]);
    scene->morphs = SF_NEW(job->scratch, sf_morph, (size_t)matching->count);
    for (const sf_cluster *near = clusters->clusters; near < clusters->clusters + clusters->count;
         near++) {
        if (sf_box_is_empty(sf_box_intersection(near->box, reach)))
            continue;
        for (int i = near->first_group; i >= 0; i = clusters->next_group[i])
            if (!sf_box_is_empty(sf_box_intersection(sf_group_box(&matching->groups[i]), reach)))
                scene->morphs[scene->morph_count++] = sf_morph_create(&clusters->shapes, i, margin);
    }
}

/* The logarithm of the width of what is inside, in pixels. */
static SF_VECTORISED(float, log_size, (const float *distances, size_t count), (distances, count)) {
    unsigned area = 1;
    for (size_t i = 0; i < count; i++)
        area += distances[i] < 0;
    return logf((float)area) / 2;
}

sf_scene sf_scene_create(const sf_clusters *clusters, int index) {
    const sf_job *job = clusters->shapes.job;
    const sf_window window = sf_cluster_window(clusters, index);
    sf_scene scene = {.job = job, .window = window, .padded = sf_window_grow(window, PAD)};
    add_morphs(&scene, clusters);

    const size_t count = sf_window_pixels(&scene.padded);
    const sf_contour *inner[2] = {&job->low, &job->high}, *outer[2] = {job->before, job->after};
    for (int side = 0; side < 2; side++) {
        scene.contours[side] = sf_window_distances(job, &scene.padded, inner[side]->mask);
        scene.images[side] =
            job->image ? sf_window_image(job, &scene.padded, inner[side]->slice) : NULL;
    }
    if (job->image)
        scene.tones = sf_tones_fit(job->scratch, scene.images,
                                   (const float *[]){scene.contours[0], scene.contours[1]}, count);
    for (int side = 0; side < 2; side++) {
        sf_squash(scene.contours[side], count, FARTHEST, scene.contours[side]);
        scene.outer_contours[side] = scene.contours[side];
        if (outer[side]) {
            scene.outer_contours[side] = sf_window_distances(job, &scene.padded, outer[side]->mask);
            sf_squash(scene.outer_contours[side], count, FARTHEST, scene.outer_contours[side]);
        }
        const float size = log_size(scene.contours[side], count);
        scene.sizes[side] = sf_minf(size, 5) - 2.5f;
        if (outer[side]) {
            const float gaps = sf_job_outer_distance(job, side);
            scene.growths[side] =
                sf_clampf((size - log_size(scene.outer_contours[side], count)) / gaps, -2, 2);
        }
    }
    return scene;
}

static void add_prior(sf_features *features, int slice) {
    const sf_scene *scene = features->scene;
    sf_arena *arena = scene->job->scratch;
    features->prior =
        sf_field_constant(arena, scene->padded.box, PRIOR_FARTHEST * scene->window.scale);
    const sf_arena_mark mark = arena->top;
    for (int i = 0; i < scene->morph_count; i++) {
        sf_field_lower(features->prior, sf_morph_at(scene->job, &scene->morphs[i], slice));
        arena->top = mark;
    }
    float *plane = SF_NEW(arena, float, sf_window_pixels(&scene->padded));
    sf_squash(sf_window_reduce(arena, features->prior, &scene->padded, 1 / scene->window.scale),
              sf_window_pixels(&scene->padded), PRIOR_FARTHEST, plane);
    features->planes[SF_PRIOR] = plane;
}

/* A drawn slice's is normalised either way. */
static const float *image_at(const sf_scene *scene, int slice, bool raw) {
    if (slice == scene->job->low.slice || slice == scene->job->high.slice)
        return scene->images[slice == scene->job->high.slice];
    float *image = sf_window_image(scene->job, &scene->padded, slice);
    if (!raw)
        sf_tones_normalise(&scene->tones, image, sf_window_pixels(&scene->padded));
    return image;
}

/* 0 for the low side, and 1 for the high. */
static int near_side(const sf_job *job, int slice) {
    const sf_share share = sf_job_share(job, slice);
    return 2 * share.done > share.steps;
}

static void add_images(sf_features *features, int slice, bool raw, const sf_features *before) {
    const sf_scene *scene = features->scene;
    const int near = near_side(scene->job, slice);
    for (int i = 0; i < 3; i++)
        features->images[i] =
            before && i < 2 ? before->images[i + 1] : image_at(scene, slice - 1 + i, raw);
    features->planes[SF_IMAGE] = features->images[1];
    features->planes[SF_IMAGE_NEARER] = features->images[2 * near];
    features->planes[SF_IMAGE_FARTHER] = features->images[2 * !near];
    features->planes[SF_NEAR_IMAGE] = scene->images[near];
    features->planes[SF_FAR_IMAGE] = scene->images[!near];
}

static void add_derived_planes(sf_features *features, int near) {
    const sf_scene *scene = features->scene;
    sf_arena *arena = scene->job->scratch;
    const int width = scene->padded.width, height = scene->padded.height;
    const size_t count = sf_window_pixels(&scene->padded), border = (size_t)PAD * (size_t)width;
    const float **planes = features->planes, *image = planes[SF_IMAGE];
    static_assert(SF_WINDOW_MULTIPLE % SF_CARRY_ROWS == 0, "carrying takes whole blocks");
    const sf_carry_planes carry =
        sf_carry_contours(arena, scene->images, scene->contours, image, width, height);
    float *evidence = SF_NEW(arena, float, count);
    for (size_t i = border; i < count - border; i++)
        evidence[i] = sf_evidence_feature(&scene->tones, image[i]);
    planes[SF_EVIDENCE] = evidence;
    planes[SF_CARRIED_NEAR] = carry.carried[near];
    planes[SF_CARRIED_FAR] = carry.carried[!near];
    planes[SF_CARRIED_BOTH] = carry.carried[2];
}

static float position_feature(float share_of_gap) {
    return 5 * share_of_gap - 1.5f;
}

static sf_features shape_features(const sf_scene *scene, int slice) {
    const sf_job *job = scene->job;
    const int steps = job->high.slice - job->low.slice;
    const int near = near_side(job, slice);
    const sf_share share = sf_job_share(job, slice);
    const int from_near = near ? share.steps - share.done : share.done;
    const float length = sf_job_length(job) / scene->window.scale;
    const sf_contour *outer[2] = {job->before, job->after};
    /* Each constant is held to the range that training covers. */
    sf_features features = {
        .scene = scene,
        .planes = {[SF_NEAR_CONTOUR] = scene->contours[near],
                   [SF_FAR_CONTOUR] = scene->contours[!near],
                   [SF_NEAR_OUTER_CONTOUR] = scene->outer_contours[near],
                   [SF_FAR_OUTER_CONTOUR] = scene->outer_contours[!near]},
        .constants = {position_feature((float)from_near / (float)share.steps),
                      logf((float)sf_min(steps, 16) / 5),
                      0.7f * logf(sf_clampf(length, 1, 80) / 10),
                      logf(sf_minf(scene->window.scale, 4)), outer[near] ? 0 : 1,
                      outer[!near] ? 0 : 1, scene->sizes[near], scene->sizes[!near],
                      scene->growths[near], scene->growths[!near]},
    };
    add_prior(&features, slice);
    return features;
}

sf_features sf_features_for_card(const sf_scene *scene, int slice, const sf_features *before) {
    sf_features features = shape_features(scene, slice);
    if (scene->job->image)
        add_images(&features, slice, true, before);
    return features;
}

sf_features sf_features_create(const sf_scene *scene, int slice) {
    const sf_job *job = scene->job;
    sf_features features = shape_features(scene, slice);
    if (job->image) {
        add_images(&features, slice, false, NULL);
        add_derived_planes(&features, near_side(job, slice));
    } else {
        const float *zeros = SF_ZEROED(job->scratch, float, sf_window_pixels(&scene->padded));
        for (int plane = SF_IMAGE; plane < SF_PLANE_COUNT; plane++)
            features.planes[plane] = zeros;
    }
    return features;
}

sf_features sf_features_mirrored(const sf_features *features) {
    /* Each is followed by its far counterpart. */
    static const int planes[] = {SF_NEAR_CONTOUR, SF_NEAR_OUTER_CONTOUR, SF_IMAGE_NEARER,
                                 SF_NEAR_IMAGE, SF_CARRIED_NEAR};
    static const int constants[] = {SF_NO_NEAR_OUTER, SF_NEAR_SIZE, SF_NEAR_GROWTH};
    sf_features mirrored = *features;
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < sizeof planes / sizeof *planes; i++)
            mirrored.planes[planes[i] + side] = features->planes[planes[i] + !side];
        for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
            mirrored.constants[constants[i] - SF_PLANE_COUNT + side] =
                features->constants[constants[i] - SF_PLANE_COUNT + !side];
    }
    mirrored.constants[0] = 2 * position_feature(0.5f) - features->constants[0];
    return mirrored;
}

sf_tensor sf_features_tensor(const sf_features *features, sf_box part) {
    const sf_scene *scene = features->scene;
    float *values = SF_NEW(scene->job->scratch, float, sf_box_area(part) * SF_FEATURE_COUNT);
    float *pixel = values;
    for (int v = part.v0; v < part.v1; v++)
        for (int u = part.u0; u < part.u1; u++, pixel += SF_FEATURE_COUNT) {
            const size_t index = (size_t)(v + PAD) * (size_t)scene->padded.width + (size_t)u + PAD;
            for (int plane = 0; plane < SF_PLANE_COUNT; plane++)
                pixel[plane] = features->planes[plane][index];
            memcpy(pixel + SF_PLANE_COUNT, features->constants, sizeof features->constants);
        }
    return (sf_tensor){1, sf_box_height(part), sf_box_width(part), SF_FEATURE_COUNT, values};
}

sf_request sf_features_request(const sf_features *features, sf_box part) {
    static_assert(1 + SF_GIVEN_PLANES <= SF_MAX_SOURCES, "the recipe and each plane are a source");
    const sf_scene *scene = features->scene;
    sf_feature_recipe *recipe = SF_ZEROED(scene->job->scratch, sf_feature_recipe, 1);
    recipe->width = scene->padded.width;
    recipe->corner = (part.v0 + PAD) * recipe->width + part.u0 + PAD;
    recipe->has_image = scene->job->image;
    recipe->tones = scene->tones;
    memcpy(recipe->constants, features->constants, sizeof recipe->constants);
    sf_request request = {
        .kind = SF_FROM_DEEP_FEATURES,
        .sources = {{recipe, sizeof *recipe}},
        .input = {1, sf_box_height(part), sf_box_width(part), SF_FEATURE_COUNT, NULL}};
    for (int i = 0; i < SF_GIVEN_PLANES; i++) {
        const float *plane = features->planes[i];
        request.sources[1 + i] =
            (sf_source){plane, sf_window_pixels(&scene->padded) * sizeof *plane};
        recipe->raw[i] = i >= SF_IMAGE && plane != scene->images[0] && plane != scene->images[1];
    }
    return request;
}

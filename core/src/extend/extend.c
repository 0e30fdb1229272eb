/* A network steps outwards from the last contour. It is given its own state of the step before,
 * and reads the scan one slice ahead, so nothing further on has a say. */
#include "extend/extend.h"

#include "base/status.h"
#include "extend/features.h"
#include "methods/deep/carry.h"
#include "methods/deep/specks.h"
#include "methods/logits.h"
#include "methods/prediction.h"
#include "shapes/distance.h"
#include "shapes/regions.h"

#include <string.h>

enum {
    STATE = 6, /* channels of the network's output, of which the first is a logit */
    CHANNELS = SF_TIP_FEATURES + STATE,
    SAMPLED_STEPS = 12,
    /* In the window's pixels. */
    NEAR = 2, /* to the contour before, for a region to be its continuation */
    GROWTH = SF_WINDOW_MULTIPLE / 2,
    MOST_GROWTH = 12 * GROWTH
};

typedef struct {
    sf_tip_scene scene;
    int growth;      /* of the window so far, on each side */
    float *state;    /* by the window's pixels and then by channel */
    sf_field scores; /* by the window's pixels, on the slice of the last step */
    int distance;    /* of that slice from the last contour */
} walk;

static sf_box all_pixels(const sf_window *window) {
    return (sf_box){0, 0, window->width, window->height};
}

static walk walk_begin(const sf_job *job) {
    const float logits_a_pixel = 3, surest = 6;
    walk own = {.scene = sf_tip_scene_create(job, sf_tip_window(job))};
    const sf_box box = all_pixels(&own.scene.window);
    const sf_box padded = sf_box_grow(box, SF_CARRY_BORDER, SF_CARRY_BORDER);
    own.state = SF_ZEROED(job->scratch, float, sf_box_area(box) * STATE);
    own.scores = sf_field_create(job->scratch, box);
    for (int v = 0; v < box.v1; v++)
        for (int u = 0; u < box.u1; u++)
            own.scores.values[sf_box_index(box, u, v)] = sf_clampf(
                logits_a_pixel * own.scene.distances[sf_box_index(padded, u, v)], -surest, surest);
    return own;
}

/* The pixels at the edge repeat outwards. */
static float *grown(sf_arena *arena, const float *values, sf_box box, size_t channels) {
    const sf_box larger = sf_box_grow(box, GROWTH, GROWTH);
    float *result = SF_NEW(arena, float, sf_box_area(larger) * channels), *next = result;
    for (int v = larger.v0; v < larger.v1; v++)
        for (int u = larger.u0; u < larger.u1; u++, next += channels) {
            const size_t from =
                sf_box_index(box, sf_clamp(u, 0, box.u1 - 1), sf_clamp(v, 0, box.v1 - 1));
            memcpy(next, values + from * channels, channels * sizeof *next);
        }
    return result;
}

/* The window grows when the contour comes near its edge. */
static void make_room(walk *own) {
    const sf_box box = own->scores.box, roomy = sf_box_grow(box, -GROWTH - 1, -GROWTH - 1);
    bool is_cramped = false;
    for (int v = 0; v < box.v1; v++)
        for (int u = 0; u < box.u1; u++)
            is_cramped |=
                own->scores.values[sf_box_index(box, u, v)] < 0 && !sf_box_holds(roomy, u, v);
    if (!is_cramped || own->growth == MOST_GROWTH)
        return;
    const sf_job *job = own->scene.job;
    own->growth += GROWTH;
    own->scene = sf_tip_scene_create(job, sf_window_grow(own->scene.window, GROWTH));
    own->state = grown(job->scratch, own->state, box, STATE);
    own->scores =
        (sf_field){all_pixels(&own->scene.window), grown(job->scratch, own->scores.values, box, 1)};
}

/* Replaces the state, and gives the step's scores. */
static slicefill_status predict(walk *own, int step, sf_field scores) {
    const sf_job *job = own->scene.job;
    const size_t count = sf_box_area(scores.box);
    const sf_tensor input = {1, scores.box.v1, scores.box.u1, CHANNELS,
                             SF_NEW(job->scratch, float, count *CHANNELS)};
    sf_tip_features(&own->scene, step, CHANNELS, input.values);
    for (size_t i = 0; i < count; i++)
        memcpy(input.values + i * CHANNELS + SF_TIP_FEATURES, own->state + i * STATE,
               STATE * sizeof(float));
    sf_tensor output;
    SF_TRY(sf_network_run(job->network, job->worker->index, &input, &output, &job->worker->error));
    if (output.height != input.height || output.width != input.width || output.channels != STATE)
        return SF_FAIL(&job->worker->error, SLICEFILL_BAD_MODEL,
                       "the model for extending does not give %d values for each pixel", STATE);
    memcpy(own->state, output.values, count * STATE * sizeof(float));
    const float lean = 0.4f; /* logits: the best Dice takes a little less than even odds */
    for (size_t i = 0; i < count; i++)
        scores.values[i] = -own->state[i * STATE] - lean;
    return SLICEFILL_OK;
}

static sf_mask inside_of(sf_arena *arena, sf_field scores) {
    const sf_mask mask = sf_mask_create(arena, scores.box);
    for (size_t i = 0; i < sf_box_area(scores.box); i++)
        mask.pixels[i] = scores.values[i] < 0;
    return mask;
}

/* Turns out the regions that do not continue `before`, and says whether any is left. */
static bool keep_continuations(sf_arena *arena, sf_field before, sf_field scores) {
    const sf_field away =
        sf_signed_distance(arena, inside_of(arena, before), before.box, (float[]){1, 1});
    const sf_regions regions = sf_regions_find(arena, inside_of(arena, scores));
    bool *is_near = SF_ZEROED(arena, bool, (size_t)regions.count + 1), any = false;
    const sf_span *end = regions.spans + regions.span_count;
    for (const sf_span *span = regions.spans; span < end; span++)
        for (int u = span->u0; u < span->u1; u++)
            any |= is_near[span->region] |= away.values[sf_box_index(away.box, u, span->v)] <= NEAR;
    for (const sf_span *span = regions.spans; span < end; span++)
        for (int u = span->u0; u < span->u1 && !is_near[span->region]; u++)
            scores.values[sf_box_index(scores.box, u, span->v)] *= -1;
    return any;
}

/* On the window's voxels, as smooth as its pixels. */
static sf_field evidence_in(const sf_tip_scene *scene, const sf_window *window, int slice) {
    const sf_field plane = {all_pixels(window), sf_window_image(scene->job, window, slice)};
    sf_tones_normalise(&scene->tones, plane.values, sf_window_pixels(window));
    for (size_t i = 0; i < sf_window_pixels(window); i++)
        plane.values[i] = sf_evidence_feature(&scene->tones, plane.values[i]);
    return sf_window_enlarge(scene->job->scratch, window, plane);
}

/* Draws a coarse outline onto the scan's edges, by the detail that the network could not see. */
static void add_detail(const sf_tip_scene *scene, int slice, sf_field scores) {
    const int step = 2; /* voxels, over which noise is averaged */
    if (!scene->images[0] || scene->window.scale <= (float)step)
        return;
    const sf_window finer = {scores.box,
                             {step, step},
                             sf_box_width(scores.box) / step,
                             sf_box_height(scores.box) / step,
                             0};
    const sf_field fine = evidence_in(scene, &finer, slice),
                   coarse = evidence_in(scene, &scene->window, slice);
    for (size_t i = 0; i < sf_box_area(scores.box); i++)
        scores.values[i] -= fine.values[i] - coarse.values[i];
}

/* Emits the slices up to that of the step, whose scores then become the walk's. */
static void advance(walk *own, int distance, sf_field scores) {
    const sf_tip_scene *scene = &own->scene;
    const sf_job *job = scene->job;
    const size_t count = sf_box_area(scores.box);
    const sf_arena_mark mark = job->scratch->top;
    for (int next = own->distance + 1; next <= distance; next++) {
        const float share = (float)(next - own->distance) / (float)(distance - own->distance);
        const sf_field blend = sf_field_create(job->scratch, scores.box);
        for (size_t i = 0; i < count; i++)
            blend.values[i] = (1 - share) * own->scores.values[i] + share * scores.values[i];
        const sf_field fine = sf_window_enlarge(job->scratch, &scene->window, blend);
        add_detail(scene, scene->end->slice + scene->way * next, fine);
        sf_specks_remove(job->scratch, fine);
        job->emit(job, scene->end->slice + scene->way * next, fine);
        job->scratch->top = mark;
    }
    memcpy(own->scores.values, scores.values, count * sizeof *scores.values);
    own->distance = distance;
}

/* One of a few contours that are all large is no tip. */
static bool may_be_drawn_tip(const sf_tip *tip) {
    return tip->contours > 3 || tip->areas[0] < tip->largest / 2;
}

/* A tip that was drawn should stay as it is, so the first step needs far better than even odds.
 * But whoever keeps strictly to one step has seldom landed on the tips. */
static bool is_convincing(const sf_tip *tip, sf_field scores) {
    const bool keeps_step = tip->contours > 3 && tip->shortest == tip->longest && tip->shortest > 1;
    /* Of what it adds, the share that is expected to be right. */
    const float least_share = keeps_step ? 0.72f : 0.83f;
    float right = 0, added = 0;
    for (size_t i = 0; i < sf_box_area(scores.box); i++)
        if (scores.values[i] < 0) {
            right += sf_sigmoid(-scores.values[i]);
            added++;
        }
    return right >= least_share * added;
}

/* With nothing to see, a contour that was copied from the one before is meant to end bluntly. */
static bool is_blind_copy(const sf_tip_scene *scene) {
    const sf_contour *end = scene->end, *inner = scene->inner;
    return !scene->images[0] && end != inner && end->area == inner->area &&
           sf_mask_overlap(end->mask, inner->mask) == end->area;
}

static slicefill_status fill(const sf_job *job) {
    walk own = walk_begin(job);
    bool goes_on = !is_blind_copy(&own.scene);
    for (int step = 1; goes_on && sf_tip_distance(&own.scene, step); step++) {
        make_room(&own);
        const sf_arena_mark mark = job->scratch->top;
        const sf_field scores = sf_field_create(job->scratch, own.scores.box);
        SF_TRY(predict(&own, step, scores));
        goes_on = keep_continuations(job->scratch, own.scores, scores);
        if (step == 1 && may_be_drawn_tip(job->tip) && !is_convincing(job->tip, scores))
            break;
        advance(&own, sf_tip_distance(&own.scene, step), scores);
        job->scratch->top = mark;
    }
    return sf_predictions_end(job); /* those of the task's other jobs may be waiting for it */
}

static void sample(const sf_job *job, sf_sample_taker taker) {
    const sf_tip_scene scene = sf_tip_scene_create(job, sf_tip_window(job));
    const size_t count = sf_window_pixels(&scene.window) * SF_TIP_FEATURES;
    const sf_tensor input = {1, scene.window.height, scene.window.width, SF_TIP_FEATURES,
                             SF_NEW(job->scratch, float, count)};
    for (int step = 1; step <= SAMPLED_STEPS && sf_tip_distance(&scene, step); step++) {
        sf_tip_features(&scene, step, SF_TIP_FEATURES, input.values);
        sf_sample_hand_over(&taker, job,
                            scene.end->slice + scene.way * sf_tip_distance(&scene, step),
                            scene.window.box, input);
    }
}

const sf_method sf_extend = {.name = "extend",
                             .fill = fill,
                             .features = SF_TIP_FEATURES_VERSION,
                             .precision = SF_EIGHT_BITS,
                             .sample = sample};

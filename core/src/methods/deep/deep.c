/* A network corrects `smooth` from the image, one hidden slice and one window at a time. */
#include "base/status.h"
#include "methods/deep/features.h"

/* Wider windows are cut into tiles, which bounds the network's memory. */
enum { WIDEST = 384, TILE = 256, OVERLAP = 32 };

typedef struct {
    const sf_clusters *clusters;
    int cluster, slice;
    sf_features features;
} task;

typedef slicefill_status (*visitor)(const task *, void *user);

static slicefill_status visit_windows(const sf_job *job, visitor visit, void *user) {
    const sf_clusters clusters = sf_clusters_find(job);
    const sf_arena_mark before_scenes = job->scratch->top;
    for (int cluster = 0; cluster < clusters.count; cluster++) {
        const sf_scene scene = sf_scene_create(&clusters, cluster);
        const sf_arena_mark before_slices = job->scratch->top;
        for (int slice = job->low.slice + 1; slice < job->high.slice; slice++) {
            SF_TRY(
                visit(&(task){&clusters, cluster, slice, sf_features_create(&scene, slice)}, user));
            job->scratch->top = before_slices;
        }
        job->scratch->top = before_scenes;
    }
    return SLICEFILL_OK;
}

static slicefill_status score_tile(const sf_features *features, sf_box tile, sf_field scores) {
    const sf_job *job = features->scene->job;
    const sf_arena_mark mark = job->scratch->top;
    const sf_box seen = sf_box_intersection(sf_box_grow(tile, OVERLAP, OVERLAP), scores.box);
    const sf_tensor input = sf_features_tensor(features, seen);
    sf_tensor logits;
    SF_TRY(sf_network_run(job->network, job->worker->index, &input, &logits, &job->worker->error));
    if (logits.depth != 1 || logits.height != input.height || logits.width != input.width ||
        logits.channels != 1)
        return SF_FAIL(&job->worker->error, SLICEFILL_BAD_MODEL,
                       "the model does not give one value for each pixel");
    for (int v = tile.v0; v < tile.v1; v++)
        for (int u = tile.u0; u < tile.u1; u++)
            scores.values[sf_box_index(scores.box, u, v)] =
                -logits.values[sf_box_index(seen, u, v)];
    job->scratch->top = mark;
    return SLICEFILL_OK;
}

/* From the window's pixels to voxels, bilinearly. */
static sf_field enlarge(sf_arena *arena, sf_field coarse, const sf_window *window) {
    if (window->step[0] == 1 && window->step[1] == 1)
        return (sf_field){window->box, coarse.values};
    const sf_field fine = sf_field_create(arena, window->box);
    float *to = fine.values, *row = SF_NEW(arena, float, (size_t)window->width);
    for (int v = 0; v < sf_box_height(fine.box); v++) {
        const float y = ((float)v + 0.5f) / (float)window->step[1] - 0.5f;
        const int top = sf_clamp((int)y, 0, window->height - 2);
        const float *above = coarse.values + sf_box_index(coarse.box, 0, top);
        for (int u = 0; u < window->width; u++)
            row[u] = above[u] + (y - (float)top) * (above[u + window->width] - above[u]);
        for (int u = 0; u < sf_box_width(fine.box); u++) {
            const float x = ((float)u + 0.5f) / (float)window->step[0] - 0.5f;
            const int left = sf_clamp((int)x, 0, window->width - 2);
            *to++ = row[left] + (x - (float)left) * (row[left + 1] - row[left]);
        }
    }
    return fine;
}

static bool keeps_its_area(const sf_contour *outer, const sf_contour *inner) {
    return !outer || sf_mask_area(outer->mask) == sf_mask_area(inner->mask);
}

/* Two contours alone, much further apart than they are wide. */
static bool is_bare_tube(const sf_job *job) {
    const float length = job->slice_spacing * (float)(job->high.slice - job->low.slice);
    const float area = (float)(sf_mask_area(job->low.mask) + sf_mask_area(job->high.mask)) / 2;
    return !job->before && !job->after && job->high.slice - job->low.slice > 8 &&
           length * length > 2 * area * job->pixel[0] * job->pixel[1];
}

/* `smooth`'s answer stands for pen lines, which the network would break up. With no image to speak
 * against it, it also stands for a contour that was copied from slice to slice, and for a tube,
 * whose ends the network would take for the tips of a body. */
static bool needs_no_network(const sf_scene *scene) {
    const sf_job *job = scene->job;
    const bool blind = !job->image || scene->tones.blank;
    bool lines = true, copies = true;
    for (int i = 0; i < scene->morph_count; i++) {
        lines &= scene->morphs[i].pen_line;
        copies &= scene->morphs[i].rigid;
    }
    copies =
        copies && keeps_its_area(job->before, &job->low) && keeps_its_area(job->after, &job->high);
    const bool dots = copies && sf_mask_area(job->low.mask) == 1;
    return lines || dots || (blind && (copies || is_bare_tube(job)));
}

static slicefill_status predict(const sf_features *features, sf_field *result) {
    const sf_job *job = features->scene->job;
    const sf_window *window = &features->scene->window;
    const sf_box all = {0, 0, window->width, window->height};
    const sf_field scores = sf_field_create(job->scratch, all);
    const int width = all.u1 > WIDEST ? TILE : all.u1, height = all.v1 > WIDEST ? TILE : all.v1;
    for (int v = 0; v < all.v1; v += height)
        for (int u = 0; u < all.u1; u += width) {
            const sf_box tile = sf_box_intersection((sf_box){u, v, u + width, v + height}, all);
            SF_TRY(score_tile(features, tile, scores));
        }
    *result = enlarge(job->scratch, scores, window);
    return SLICEFILL_OK;
}

/* The sides swap roles in the middle of a gap. In a long one that would show as a step, so there
 * the two views are cross-faded. */
static float share_of_mirrored_view(const sf_job *job, int slice) {
    const int steps = job->high.slice - job->low.slice, long_gap = 8;
    const float fade = 0.125f; /* of the gap, on each side of its middle */
    const float off_centre = fabsf((float)(slice - job->low.slice) / (float)steps - 0.5f);
    return steps < long_gap ? 0 : 0.5f * sf_maxf(1 - off_centre / fade, 0);
}

static slicefill_status predict_both_views(const sf_features *features, int slice,
                                           sf_field *scores) {
    SF_TRY(predict(features, scores));
    const float share = share_of_mirrored_view(features->scene->job, slice);
    if (share > 0) {
        const sf_features mirrored = sf_features_mirrored(features);
        sf_field other;
        SF_TRY(predict(&mirrored, &other));
        for (size_t i = 0; i < sf_box_area(other.box); i++)
            scores->values[i] += share * (other.values[i] - scores->values[i]);
    }
    return SLICEFILL_OK;
}

static slicefill_status fill_window(const task *next, void *user) {
    (void)user;
    const sf_job *job = next->features.scene->job;
    sf_field scores = next->features.prior;
    if (needs_no_network(next->features.scene)) {
        const float logits_per_pixel = 5;
        for (size_t i = 0; i < sf_box_area(scores.box); i++)
            scores.values[i] *= logits_per_pixel;
    } else {
        SF_TRY(predict_both_views(&next->features, next->slice, &scores));
    }
    sf_cluster_keep_own(next->clusters, next->cluster, scores);
    job->emit(job, next->slice, scores);
    return SLICEFILL_OK;
}

static slicefill_status fill(const sf_job *job) {
    return visit_windows(job, fill_window, NULL);
}

typedef struct {
    slicefill_sample_sink sink;
    void *user;
} receiver;

static slicefill_status sample_window(const task *next, void *user) {
    const receiver *to = user;
    const sf_window *window = &next->features.scene->window;
    const sf_tensor input =
        sf_features_tensor(&next->features, (sf_box){0, 0, window->width, window->height});
    to->sink(to->user, &(slicefill_sample){next->features.scene->job->gap,
                                           next->slice,
                                           {window->box.u0, window->box.v0},
                                           {window->step[0], window->step[1]},
                                           input.depth,
                                           input.height,
                                           input.width,
                                           input.channels,
                                           input.values});
    return SLICEFILL_OK;
}

static void sample(const sf_job *job, slicefill_sample_sink sink, void *user) {
    visit_windows(job, sample_window, &(receiver){sink, user});
}

const sf_method sf_deep = {
    .name = "deep", .fill = fill, .features = SF_FEATURES_VERSION, .sample = sample};

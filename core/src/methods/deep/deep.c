/* A network corrects `smooth` from the image, one hidden slice and one window at a time. */
#include "base/status.h"
#include "methods/deep/features.h"
#include "methods/deep/specks.h"
#include "methods/logits.h"
#include "methods/prediction.h"

/* Wider windows are cut into tiles, which bounds the network's memory. */
enum { WIDEST = 384, TILE = 256, OVERLAP = 32 };

/* One window on one hidden slice. It lives in scratch memory until its predictions are finished. */
typedef struct {
    const sf_clusters *clusters;
    int cluster, slice;
    sf_features features;
    sf_field views[2]; /* scores by the window's pixels: its own, and mirrored if that is needed */
} task;

typedef slicefill_status (*visitor)(task *, void *user);

static slicefill_status visit_slices(const sf_clusters *clusters, int cluster, visitor visit,
                                     void *user) {
    const sf_job *job = clusters->shapes.job;
    sf_scene *scene = SF_NEW(job->scratch, sf_scene, 1);
    *scene = sf_scene_create(clusters, cluster);
    sf_hold hold = sf_hold_here(job);
    const sf_features *before = NULL;
    for (int slice = job->low.slice + 1; slice < job->high.slice; slice++) {
        task *next = SF_NEW(job->scratch, task, 1);
        *next = (task){clusters, cluster, slice,
                       .features = job->queue ? sf_features_for_card(scene, slice, before)
                                              : sf_features_create(scene, slice)};
        SF_TRY(visit(next, user));
        SF_TRY(sf_hold_release(job, &hold));
        before = hold.kept ? &next->features : NULL;
    }
    return SLICEFILL_OK;
}

static slicefill_status visit_windows(const sf_job *job, visitor visit, void *user) {
    sf_clusters *clusters = SF_NEW(job->scratch, sf_clusters, 1);
    *clusters = sf_clusters_find(job);
    sf_hold hold = sf_hold_here(job);
    for (int cluster = 0; cluster < clusters->count; cluster++) {
        SF_TRY(visit_slices(clusters, cluster, visit, user));
        SF_TRY(sf_hold_release(job, &hold));
    }
    return sf_predictions_end(job);
}

static bool keeps_its_area(const sf_contour *outer, const sf_contour *inner) {
    return !outer || outer->area == inner->area;
}

/* Two contours alone, much further apart than they are wide. */
static bool is_bare_tube(const sf_job *job) {
    const float length = sf_job_length(job);
    const float area = (float)(job->low.area + job->high.area) / 2;
    return !job->before && !job->after && job->high.slice - job->low.slice > 8 &&
           length * length > 2 * area * job->pixel[0] * job->pixel[1];
}

/* Where this holds, `smooth`'s answer is kept. */
static bool needs_no_network(const sf_scene *scene) {
    const sf_job *job = scene->job;
    bool are_pen_lines = true;
    bool are_copies =
        keeps_its_area(job->before, &job->low) && keeps_its_area(job->after, &job->high);
    for (int i = 0; i < scene->morph_count; i++) {
        are_pen_lines &= scene->morphs[i].pen_line;
        are_copies &= scene->morphs[i].rigid;
    }
    /* The network would break up a pen line, or a row of single pixels. */
    if (are_pen_lines || (are_copies && job->low.area == 1))
        return true;
    if (job->image && !scene->tones.blank)
        return false;
    /* With no scan to go by, it would take a tube's ends for tips, and reshape a copied contour. */
    return are_copies || is_bare_tube(job);
}

/* The sides swap roles in the middle of a gap. In a long one that would show as a step, so there
 * the two views are cross-faded. */
static float share_of_mirrored_view(const sf_job *job, int slice) {
    const int steps = job->high.slice - job->low.slice, long_gap = 8;
    const float fade = 0.125f; /* of the gap, on each side of its middle */
    const sf_share share = sf_job_share(job, slice);
    const float off_centre = fabsf((float)share.done / (float)share.steps - 0.5f);
    return steps < long_gap ? 0 : 0.5f * sf_maxf(1 - off_centre / fade, 0);
}

static void hand_in(const task *done, sf_field scores) {
    const sf_job *job = done->features.scene->job;
    sf_cluster_keep_own(done->clusters, done->cluster, scores);
    job->emit(job, done->slice, scores);
}

/* The best Dice comes from a threshold that falls as the expected Dice does. Without it, a window
 * that the network is unsure of comes out nearly empty. */
static void lean_inside(sf_field scores) {
    const double logits_per_doubt = 2; /* Dice is flat from 1.5 to 2.5 */
    sf_doubt doubt = {0, 1e-3};
    sf_doubt_count(&doubt, scores, scores.box);
    const float lean = (float)(logits_per_doubt * doubt.wrong / doubt.sizes);
    for (size_t i = 0; i < sf_box_area(scores.box); i++)
        scores.values[i] -= lean;
}

static void hand_in_views(const task *done) {
    const sf_scene *scene = done->features.scene;
    const sf_field scores = sf_window_enlarge(scene->job->scratch, &scene->window, done->views[0]);
    if (done->views[1].values) {
        const float share = share_of_mirrored_view(scene->job, done->slice);
        const sf_field other =
            sf_window_enlarge(scene->job->scratch, &scene->window, done->views[1]);
        for (size_t i = 0; i < sf_box_area(other.box); i++)
            scores.values[i] += share * (other.values[i] - scores.values[i]);
    }
    lean_inside(scores);
    sf_specks_remove(scene->job->scratch, scores);
    hand_in(done, scores);
}

typedef struct {
    sf_prediction prediction;
    const task *whole;
    int view;
    sf_box own, seen; /* in the window's pixels */
    bool last;
} tile;

static sf_features in_view(sf_features features, int view) {
    return view ? sf_features_mirrored(&features) : features;
}

static sf_tensor make_input(const sf_prediction *prediction) {
    const tile *part = (const tile *)prediction;
    sf_features features = part->whole->features;
    if (prediction->job->queue) /* the GPU was to complete these features */
        features = sf_features_create(features.scene, part->whole->slice);
    features = in_view(features, part->view);
    return sf_features_tensor(&features, part->seen);
}

static slicefill_status take_logits(const sf_prediction *prediction, const sf_tensor *logits) {
    const tile *part = (const tile *)prediction;
    const sf_field scores = part->whole->views[part->view];
    if (logits->depth != 1 || logits->height != sf_box_height(part->seen) ||
        logits->width != sf_box_width(part->seen) || logits->channels != 1)
        return SF_FAIL(&prediction->job->worker->error, SLICEFILL_BAD_MODEL,
                       "the model does not give one value for each pixel");
    for (int v = part->own.v0; v < part->own.v1; v++)
        for (int u = part->own.u0; u < part->own.u1; u++)
            scores.values[sf_box_index(scores.box, u, v)] =
                -logits->values[sf_box_index(part->seen, u, v)];
    if (part->last)
        hand_in_views(part->whole);
    return SLICEFILL_OK;
}

static slicefill_status predict_view(task *whole, int view, bool is_last_view) {
    const sf_job *job = whole->features.scene->job;
    const sf_window *window = &whole->features.scene->window;
    const sf_features features = in_view(whole->features, view);
    const sf_box all = {0, 0, window->width, window->height};
    const int width = all.u1 > WIDEST ? TILE : all.u1, height = all.v1 > WIDEST ? TILE : all.v1;
    whole->views[view] = sf_field_create(job->scratch, all);
    for (int v = 0; v < all.v1; v += height)
        for (int u = 0; u < all.u1; u += width) {
            const sf_box own = sf_box_intersection((sf_box){u, v, u + width, v + height}, all);
            tile *part = SF_NEW(job->scratch, tile, 1);
            *part = (tile){{.job = job,
                            .voxels = sf_box_area(own) * window->step[0] * window->step[1],
                            .make_input = make_input,
                            .finish = take_logits},
                           whole,
                           view,
                           own,
                           sf_box_intersection(sf_box_grow(own, OVERLAP, OVERLAP), all),
                           is_last_view && own.u1 == all.u1 && own.v1 == all.v1};
            if (job->queue)
                part->prediction.request = sf_features_request(&features, part->seen);
            SF_TRY(sf_predict(&part->prediction));
        }
    return SLICEFILL_OK;
}

static slicefill_status fill_window(task *next, void *user) {
    (void)user;
    if (needs_no_network(next->features.scene)) {
        const float logits_per_pixel = 5;
        const sf_field scores = next->features.prior;
        for (size_t i = 0; i < sf_box_area(scores.box); i++)
            scores.values[i] *= logits_per_pixel;
        hand_in(next, scores);
        return SLICEFILL_OK;
    }
    const bool mirrors = share_of_mirrored_view(next->features.scene->job, next->slice) > 0;
    SF_TRY(predict_view(next, 0, !mirrors));
    return mirrors ? predict_view(next, 1, true) : SLICEFILL_OK;
}

static slicefill_status fill(const sf_job *job) {
    return visit_windows(job, fill_window, NULL);
}

static slicefill_status sample_window(task *next, void *taker) {
    const sf_scene *scene = next->features.scene;
    const sf_box all = {0, 0, scene->window.width, scene->window.height};
    sf_sample_hand_over(taker, scene->job, next->slice, scene->window.box,
                        sf_features_tensor(&next->features, all));
    return SLICEFILL_OK;
}

static void sample(const sf_job *job, sf_sample_taker taker) {
    visit_windows(job, sample_window, &taker);
}

const sf_method sf_deep = {.name = "deep",
                           .fill = fill,
                           .features = SF_FEATURES_VERSION,
                           .precision = SF_EIGHT_BITS,
                           .least_pixels = 2000,
                           .sample = sample};

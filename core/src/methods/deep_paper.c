/* The 3D U-Net of Zhao, Duan and Yang, "Contour interpolation by deep learning approach". */
#include "base/status.h"
#include "methods/hounsfield.h"
#include "methods/paper_patch.h"
#include "methods/prediction.h"

#include <string.h>

enum { SIDE = SF_PATCH_SIDE, PIXELS = SIDE * SIDE, PLANES = SF_PATCH_PLANES };

/* Hands in the slice that `count` successive planes of logits are copies of. */
static void emit_slice(const sf_job *job, sf_crop where, int slice, const float *logits,
                       int count) {
    const sf_arena_mark mark = job->scratch->top;
    float *mean = SF_ZEROED(job->scratch, float, PIXELS);
    for (int plane = 0; plane < count; plane++)
        for (int i = 0; i < PIXELS; i++)
            mean[i] -= logits[plane * PIXELS + i] / (float)count;
    const float *square = sf_resize_square(job->scratch, mean, SIDE, sf_box_width(where.square));
    const sf_field scores = sf_field_create(job->scratch, where.own);
    for (int v = where.own.v0; v < where.own.v1; v++)
        memcpy(scores.values + sf_box_index(where.own, where.own.u0, v),
               square + sf_box_index(where.square, where.own.u0, v),
               (size_t)sf_box_width(where.own) * sizeof *square);
    job->emit(job, slice, scores);
    job->scratch->top = mark;
}

typedef struct {
    sf_prediction prediction;
    sf_patch patch;
} patch_prediction;

static sf_tensor input_of(const sf_prediction *prediction) {
    return ((const patch_prediction *)prediction)->patch.input;
}

static slicefill_status take_logits(const sf_prediction *prediction, const sf_tensor *logits) {
    const sf_job *job = prediction->job;
    const sf_patch *patch = &((const patch_prediction *)prediction)->patch;
    if (logits->depth != PLANES || logits->height != SIDE || logits->width != SIDE ||
        logits->channels != 1)
        return SF_FAIL(&job->worker->error, SLICEFILL_BAD_MODEL,
                       "a model for deep-paper must give one value for each voxel of its patch");
    for (int plane = 0, end = 0; plane < PLANES; plane = end) {
        const int slice = patch->slices[plane];
        while (end < PLANES && patch->slices[end] == slice)
            end++;
        if (patch->fills[plane])
            emit_slice(job, patch->crop, slice, logits->values + plane * PIXELS, end - plane);
    }
    return SLICEFILL_OK;
}

static slicefill_status predict(const sf_job *job, const sf_patch *patch, void *user) {
    sf_hold *hold = user;
    if (!hold->mark.chunk) /* only now, since the patches' own memory must come before it */
        *hold = sf_hold_here(job);
    patch_prediction *own = SF_NEW(job->scratch, patch_prediction, 1);
    *own = (patch_prediction){
        {.job = job, .voxels = PLANES * PIXELS, .make_input = input_of, .finish = take_logits},
        *patch};
    if (job->queue) { /* the next patch is drawn over this one's values */
        sf_tensor *input = &own->patch.input;
        const size_t bytes = sizeof(float) * PLANES * PIXELS * (size_t)input->channels;
        input->values = memcpy(sf_arena_alloc(job->scratch, bytes, 1), input->values, bytes);
        own->prediction.request =
            (sf_request){SF_FROM_VALUES, {{input->values, bytes}}, .input = *input};
    }
    SF_TRY(sf_predict(&own->prediction));
    return sf_hold_release(job, hold);
}

static slicefill_status fill(const sf_job *job) {
    SF_TRY(sf_for_each_patch(job, predict, &(sf_hold){0}));
    return sf_predictions_end(job);
}

static slicefill_status sample_patch(const sf_job *job, const sf_patch *patch, void *taker) {
    sf_sample_hand_over(taker, job, -1, patch->crop.square, patch->input);
    return SLICEFILL_OK;
}

static void sample(const sf_job *job, sf_sample_taker taker) {
    sf_for_each_patch(job, sample_patch, &taker);
}

static slicefill_status check_image(const slicefill_volume *image, slicefill_error *error) {
    if (!image)
        return SF_FAIL(error, SLICEFILL_BAD_IMAGE,
                       "deep-paper needs a CT image in Hounsfield units, but no image was given; "
                       "the method 'deep' works without one");
    const bool can_hold_air = slicefill_type_size(image->type) > 1 &&
                              image->type != SLICEFILL_UINT16 && image->type != SLICEFILL_UINT32 &&
                              image->type != SLICEFILL_UINT64;
    if (!can_hold_air || !sf_looks_like_hounsfield(image))
        return SF_FAIL(error, SLICEFILL_BAD_IMAGE,
                       "deep-paper needs a CT image in Hounsfield units, but this one %s; "
                       "the method 'deep' takes any image",
                       can_hold_air ? "has no values like those of air, fat or soft tissue"
                                    : "has an 8-bit or unsigned type");
    return SLICEFILL_OK;
}

const sf_method sf_deep_paper = {.name = "deep-paper",
                                 .fill = fill,
                                 .check_image = check_image,
                                 .features = 1,
                                 .least_pixels = 9e4,
                                 .sample = sample};

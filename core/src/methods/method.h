/* What a method is given, and how it answers. A new method is one file and one row in table.c. */
#ifndef SF_METHOD_H
#define SF_METHOD_H

#include "base/parallel.h"
#include "base/slice_distance.h"
#include "network/network.h"
#include "shapes/plane.h"

/* A label's pixels on one drawn slice, in a tight box. The box is empty for a slice that someone
 * has cleared. */
typedef struct {
    int slice;
    size_t area;
    sf_mask mask;
} sf_contour;

typedef struct sf_queue sf_queue;

/* One gap of one label. */
typedef struct sf_job sf_job;
struct sf_job {
    slicefill_gap gap;
    sf_contour low, high;
    const sf_contour *before, *after; /* the next drawn slices of the same structure, or NULL */
    bool is_change;                   /* what is on one end does not go on to the other */
    const struct sf_tip *tip;         /* NULL, except beyond a part's last contour */
    sf_box bounds;                    /* the whole slice */
    float pixel[2];      /* a pixel's size along u and v; the unit is the shorter of the two */
    float slice_spacing; /* in the same unit */
    const double *slice_places;    /* see plan/places.h */
    const slicefill_volume *image; /* indexed (u, v, slice), or NULL */
    sf_network *network;           /* for a method that has one */
    sf_queue *queue;               /* of predictions for the GPU (prediction.h); NULL on the CPU */
    sf_worker *worker;             /* its error takes the message of a failure */
    sf_arena *scratch;

    /* Hands in part or all of a hidden slice; several parts are united. A score is negative inside
     * the structure, and the lower the surer: a signed distance in pixels, or minus a logit.
     * Whatever lies outside `bounds` is dropped. */
    void (*emit)(const sf_job *job, int slice, sf_field scores);
    void *destination; /* emit's own */
};

/* Who takes a network's inputs, for training. */
typedef struct {
    slicefill_sample_sink sink;
    void *user;
} sf_sample_taker;

/* `input` covers the voxels of `box`. `slice` is -1 if it stands for several. */
void sf_sample_hand_over(const sf_sample_taker *taker, const sf_job *job, int slice, sf_box box,
                         sf_tensor input);

typedef struct {
    const char *name;
    slicefill_status (*fill)(const sf_job *job);

    /* Optional: refuses, once for a whole fill, an image (NULL if none) that it cannot use. */
    slicefill_status (*check_image)(const slicefill_volume *image, slicefill_error *error);

    /* Only for a method with a network, whose shipped model is NAME.safetensors. */
    int features;
    sf_precision precision;
    double least_pixels; /* what any gap costs, in the time that `deep` takes for a pixel */
    void (*sample)(const sf_job *job, sf_sample_taker taker);
} sf_method;

/* NULL names the default. */
slicefill_status sf_method_find(const char *name, const sf_method **method, slicefill_error *error);

/* From one drawn slice to the other, in the unit of `pixel`. */
static inline float sf_job_length(const sf_job *job) {
    return job->slice_spacing *
           sf_slice_distance(job->slice_places, job->low.slice, job->high.slice);
}

/* How far the job's `before` (side 0) or `after` lies from the gap, in lengths of the gap. */
float sf_job_outer_distance(const sf_job *job, int side);

/* How far across the gap a hidden slice lies. It is a fraction, so that both directions agree. */
typedef struct {
    int done, steps;
} sf_share;

sf_share sf_job_share(const sf_job *job, int slice);

/* One slice of the job's image on any box. Past the volume's edges the nearest voxel repeats.
 * Values that are not finite come through as they are. */
sf_field sf_job_image(const sf_job *job, int slice, sf_box box);

#endif

/* Shape-based interpolation: a linear blend of the two signed distance maps. */
#include "methods/method.h"
#include "shapes/distance.h"

static SF_VECTORISED(void, blend,
                     (const float *restrict low, const float *restrict high, float to_low,
                      float to_high, size_t count, float *restrict scores),
                     (low, high, to_low, to_high, count, scores)) {
    const float tie = 1e-4f; /* an exact tie is outside, whatever rounding does */
    const float scale = 1 / (to_low + to_high);
    for (size_t i = 0; i < count; i++)
        scores[i] = (to_high * low[i] + to_low * high[i]) * scale + tie;
}

static slicefill_status fill(const sf_job *job) {
    /* The result never leaves the union of the two contours. */
    const sf_box box = sf_box_union(job->low.mask.box, job->high.mask.box);
    const sf_field low = sf_signed_distance(job->scratch, job->low.mask, box, job->pixel);
    const sf_field high = sf_signed_distance(job->scratch, job->high.mask, box, job->pixel);
    const sf_field scores = sf_field_create(job->scratch, box);
    for (int slice = job->low.slice + 1; slice < job->high.slice; slice++) {
        const sf_share share = sf_job_share(job, slice);
        blend(low.values, high.values, (float)share.done, (float)(share.steps - share.done),
              sf_box_area(box), scores.values);
        job->emit(job, slice, scores);
    }
    return SLICEFILL_OK;
}

const sf_method sf_sbi = {.name = "sbi", .fill = fill};

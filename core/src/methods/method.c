#include "methods/method.h"

#include "base/volume.h"

sf_field sf_job_image(const sf_job *job, int slice, sf_box box) {
    sf_field field = sf_field_create(job->scratch, box);
    slice = sf_clamp(slice, 0, (int)job->image->size[2] - 1);
    const int width = sf_box_width(box), last = job->bounds.u1 - 1;
    const int from = sf_clamp(box.u0, 0, last), count = sf_clamp(box.u1 - 1, 0, last) - from + 1;
    const int offset = sf_clamp(from - box.u0, 0, width - count);
    for (int v = box.v0; v < box.v1; v++) {
        float *row = field.values + sf_box_index(box, box.u0, v);
        sf_volume_read_row(job->image, from, sf_clamp(v, 0, job->bounds.v1 - 1), slice, count,
                           row + offset);
        for (int u = 0; u < offset; u++)
            row[u] = row[offset];
        for (int u = offset + count; u < width; u++)
            row[u] = row[offset + count - 1];
    }
    return field;
}

void sf_sample_hand_over(const sf_sample_taker *taker, const sf_job *job, int slice, sf_box box,
                         sf_tensor input) {
    const slicefill_sample sample = {
        .gap = job->gap,
        .slice = slice,
        .origin = {box.u0, box.v0},
        .step = {(double)sf_box_width(box) / input.width,
                 (double)sf_box_height(box) / input.height},
        .depth = input.depth,
        .height = input.height,
        .width = input.width,
        .channels = input.channels,
        .values = input.values,
    };
    taker->sink(taker->user, &sample);
}

float sf_job_outer_distance(const sf_job *job, int side) {
    const int outer = (side ? job->after : job->before)->slice;
    return sf_slice_distance(job->slice_places, outer, side ? job->high.slice : job->low.slice) /
           sf_slice_distance(job->slice_places, job->low.slice, job->high.slice);
}

sf_share sf_job_share(const sf_job *job, int slice) {
    const int low = job->low.slice, high = job->high.slice;
    const double *places = job->slice_places;
    if (!places)
        return (sf_share){slice - low, high - low};
    /* A multiple of the count of steps, so that an even gap of an uneven axis stays exact. */
    const int steps = (high - low) * sf_max(1024 / (high - low), 1);
    const int done =
        (int)lrint(steps * (places[slice] - places[low]) / (places[high] - places[low]));
    return (sf_share){sf_clamp(done, 1, steps - 1), steps};
}

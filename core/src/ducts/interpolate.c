#include "ducts/interpolate.h"

#include "base/status.h"

enum { NEAR_INNER, FAR_INNER, NEAR_OUTER, FAR_OUTER, POSITION, DISTANCE, CHANNELS };
enum { CENTRE = 40, UNIT = 400, USUAL_PIXELS_APART = 6 };

sf_generated sf_generated_at(const sf_denser *call, int index) {
    const int factor = call->options.factor;
    const int below = index / (factor - 1), step = index % (factor - 1) + 1;
    const bool is_upper = 2 * step > factor;
    const int nearer = below + is_upper, onward = is_upper ? -1 : 1;
    return (sf_generated){
        below * factor + step, nearer,
        nearer + onward,       nearer - onward,
        nearer + 2 * onward,   (float)sf_min(step, factor - step) / (float)factor};
}

void sf_describe_gap(float share, const double spacing[3], size_t pixels, float *first,
                     int channels) {
    const double pixels_apart = spacing[2] / sqrt(spacing[0] * spacing[1]);
    const float distance = sf_clampf((float)log(pixels_apart / USUAL_PIXELS_APART), -2, 2);
    for (size_t i = 0; i < pixels; i++, first += channels) {
        first[0] = 2 - 4 * share;
        first[DISTANCE - POSITION] = distance;
    }
}

static void make_input(const sf_slab *slab, sf_generated hidden, float *values) {
    const sf_scan *scan = &slab->call->scan;
    const int slices[] = {hidden.nearer, hidden.farther, hidden.past_nearer, hidden.past_farther};
    for (int channel = NEAR_INNER; channel <= FAR_OUTER; channel++)
        sf_scan_read(scan, &slab->worker->scratch, slices[channel], slab->tile.seen,
                     (sf_channel){values + channel, CHANNELS, CENTRE, UNIT});
    sf_describe_gap(hidden.share, scan->spacing, sf_box_area(slab->tile.seen), values + POSITION,
                    CHANNELS);
}

slicefill_status sf_interpolate(const sf_slab *slab, sf_tensor *slices) {
    const sf_tensor input = sf_slab_input(slab, slab->count, CHANNELS);
    for (int i = 0; i < slab->count; i++)
        make_input(slab, sf_generated_at(slab->call, slab->first + i), sf_plane_of(&input, i));
    SF_TRY(sf_slab_predict(slab, SF_INTERPOLATE, &input, slices));
    const sf_scan *scan = &slab->call->scan;
    const float lowest = (float)sf_scan_hounsfield(scan, scan->lowest);
    const float highest = (float)sf_scan_hounsfield(scan, scan->highest);
    for (float *at = slices->values, *end = sf_plane_of(slices, slices->depth); at < end; at++)
        *at = sf_clampf(*at * UNIT + CENTRE, lowest, highest);
    return SLICEFILL_OK;
}

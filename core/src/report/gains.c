#include "report/gains.h"

static double claim_of(const sf_gap_place *place) {
    return (double)sf_gap_area(place) + 1;
}

bool sf_gap_reaches(const sf_gains *gains, const slicefill_gap *gap, const sf_gap_place *place,
                    int slice) {
    return !place->gap->tip || (place->doubts && place->doubts[slice - gap->low - 1].sizes > 0 &&
                                gains->slices[slice - gains->first].voxels > 0);
}

sf_gains sf_gains_of(sf_arena *arena, const slicefill_plan *plan, size_t first_gap, int gap_count,
                     const sf_profile *drawn, const sf_profile *filled) {
    const slicefill_gap *gaps = plan->gaps + first_gap;
    const sf_gap_place *places = plan->places + first_gap;
    sf_gains gains = {.first = gap_count ? gaps[0].low : 0,
                      .by_gap = SF_ZEROED(arena, int64_t, (size_t)gap_count)};
    for (int i = 0; i < gap_count; i++)
        gains.end = sf_max(gains.end, gaps[i].high);
    const size_t count = (size_t)(gains.end - gains.first);
    gains.slices = SF_ZEROED(arena, sf_slice_gain, count);
    double *claims = SF_ZEROED(arena, double, count);
    int64_t *left = SF_ZEROED(arena, int64_t, count); /* voxels not yet given to a gap */
    for (int i = 0; i < gap_count; i++)
        for (int slice = gaps[i].low + 1;
             gaps[i].verdict == SLICEFILL_GAP_FILL && slice < gaps[i].high; slice++) {
            sf_slice_gain *own = &gains.slices[slice - gains.first];
            const int64_t gain = sf_profile_area(filled, slice) - sf_profile_area(drawn, slice);
            left[slice - gains.first] = own->voxels = gain > 0 ? gain : 0;
            if (!sf_gap_reaches(&gains, &gaps[i], &places[i], slice))
                continue;
            claims[slice - gains.first] += claim_of(&places[i]);
            own->gaps++;
            if (places[i].doubts) {
                own->has_doubt = true;
                own->doubt.wrong += places[i].doubts[slice - gaps[i].low - 1].wrong;
                own->doubt.sizes += places[i].doubts[slice - gaps[i].low - 1].sizes;
            }
        }
    for (int i = 0; i < gap_count; i++)
        for (int slice = gaps[i].low + 1;
             gaps[i].verdict == SLICEFILL_GAP_FILL && slice < gaps[i].high; slice++) {
            if (!sf_gap_reaches(&gains, &gaps[i], &places[i], slice))
                continue;
            const int n = slice - gains.first;
            const int64_t share = llround((double)left[n] * (claim_of(&places[i]) / claims[n]));
            gains.by_gap[i] += share;
            left[n] -= share;
            claims[n] -= claim_of(&places[i]);
        }
    return gains;
}

#include "fill/doubt.h"

#include "base/status.h"
#include "base/volume.h"

#include <stdlib.h>

static size_t doubted_slices(const sf_gap_place *place, bool has_network) {
    return has_network || place->gap->tip ? (size_t)sf_gap_hidden_slices(place->gap) : 0;
}

slicefill_status sf_doubts_reset(slicefill_plan *plan, bool has_network, slicefill_error *error) {
    size_t slices = 1;
    for (size_t i = 0; i < plan->gap_count; i++)
        slices += doubted_slices(&plan->places[i], has_network);
    free(plan->doubts);
    sf_doubt *next = plan->doubts = calloc(slices, sizeof *next);
    for (size_t i = 0; i < plan->gap_count; i++) {
        const size_t own = next ? doubted_slices(&plan->places[i], has_network) : 0;
        plan->places[i].doubts = own ? next : NULL;
        if (own)
            next += own;
    }
    return plan->doubts ? SLICEFILL_OK : SF_NO_MEMORY(error);
}

static void raise_uncertainty(sf_merger *merger, int axis, int slice, sf_field scores, sf_box box) {
    const slicefill_volume volume = sf_volume_across(merger->options->uncertainty, axis);
    pthread_mutex_lock(sf_merger_lock(merger, slice));
    for (int v = box.v0; v < box.v1; v++)
        for (int u = box.u0; u < box.u1; u++) {
            float chance = sf_chance_of_error(scores.values[sf_box_index(scores.box, u, v)]);
            uint8_t *voxel = (uint8_t *)sf_voxel(&volume, u, v, slice);
            *voxel = (uint8_t)sf_max(*voxel, (int)lroundf(200 * chance));
        }
    pthread_mutex_unlock(sf_merger_lock(merger, slice));
}

void sf_doubt_add(sf_merger *merger, const sf_gap_place *place, const sf_job *job, int slice,
                  sf_field scores) {
    if (!place->doubts)
        return;
    const sf_box box = sf_box_intersection(scores.box, job->bounds);
    sf_doubt_count(&place->doubts[slice - job->low.slice - 1], scores, box);
    if (merger->options->uncertainty)
        raise_uncertainty(merger, job->gap.axis, slice, scores, box);
}

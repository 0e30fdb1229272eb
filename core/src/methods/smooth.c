/* Matched and aligned distance maps, with a monotone cubic through up to four drawn slices. */
#include "methods/morph.h"

static slicefill_status fill(const sf_job *job) {
    const int margin[2] = {2, 2};
    const sf_gap_shapes shapes = sf_gap_shapes_create(job, margin);
    const sf_arena_mark before_groups = job->scratch->top;
    for (int group = 0; group < shapes.matching.count; group++) {
        const sf_morph morph = sf_morph_create(&shapes, group, margin);
        const sf_arena_mark before_slices = job->scratch->top;
        for (int slice = job->low.slice + 1; slice < job->high.slice; slice++) {
            job->emit(job, slice, sf_morph_at(job, &morph, slice));
            job->scratch->top = before_slices;
        }
        job->scratch->top = before_groups;
    }
    return SLICEFILL_OK;
}

const sf_method sf_smooth = {.name = "smooth", .fill = fill};

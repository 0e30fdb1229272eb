/* Morphology-based interpolation (Albu et al. 2008; Zukić et al. 2016), and our reconstruction of
 * its refinement by local intensity (Liao et al. 2011). docs/mbi.md describes both. */
#include "methods/morphology/holes.h"
#include "methods/morphology/intensity.h"
#include "methods/morphology/transition.h"
#include "shapes/regions.h"

static sf_mask scores_between(sf_arena *arena, sf_field scores, float above, float below) {
    const sf_mask mask = sf_mask_create(arena, scores.box);
    for (size_t at = 0; at < sf_box_area(scores.box); at++)
        mask.pixels[at] = scores.values[at] > above && scores.values[at] < below;
    return mask;
}

static sf_regions regions_inside(sf_arena *arena, sf_field scores) {
    return sf_regions_find(arena, scores_between(arena, scores, -INFINITY, 0));
}

/* Removes each region that shares no pixel with `anchors`. */
static void remove_islands(sf_arena *arena, sf_field scores, const sf_regions *anchors) {
    const sf_regions found = regions_inside(arena, scores);
    int count;
    const sf_contact *contacts = sf_regions_contacts(arena, &found, anchors, &count);
    bool *anchored = SF_ZEROED(arena, bool, (size_t)found.count);
    for (int i = 0; i < count; i++)
        anchored[contacts[i].a] = true;
    for (const sf_span *span = found.spans; span < found.spans + found.span_count; span++)
        for (int u = span->u0; u < span->u1 && !anchored[span->region]; u++)
            scores.values[sf_box_index(scores.box, u, span->v)] = 0;
}

static void refine(const sf_job *job, int slice, float contrast, sf_field scores) {
    const sf_regions by_shape = regions_inside(job->scratch, scores);
    const sf_mask doubtful = scores_between(job->scratch, scores, -SF_CERTAIN, SF_CERTAIN);
    const sf_field evidence = sf_intensity_evidence(job, slice, doubtful, contrast);
    for (size_t at = 0; at < sf_box_area(scores.box); at++)
        scores.values[at] += SF_CERTAIN * evidence.values[at];
    remove_islands(job->scratch, scores, &by_shape);
}

/* With a contrast of 0 the image is not used. */
static slicefill_status fill(const sf_job *job, float contrast) {
    const sf_mask drawn[2] = {job->low.mask, job->high.mask};
    sf_mask solids[2], holes[2];
    const bool hollow = sf_holes_find(job->scratch, drawn, solids, holes);
    const sf_transition *outer = sf_transition_create(job, hollow ? solids : drawn);
    const sf_transition *inner = hollow ? sf_transition_create(job, holes) : NULL;
    const sf_arena_mark mark = job->scratch->top;
    for (int slice = job->low.slice + 1; slice < job->high.slice; slice++) {
        const sf_field scores = sf_transition_scores(outer, slice);
        if (inner)
            sf_holes_cut(job->scratch, scores, sf_transition_scores(inner, slice));
        if (contrast > 0)
            refine(job, slice, contrast, scores);
        job->emit(job, slice, scores);
        job->scratch->top = mark;
    }
    return SLICEFILL_OK;
}

static slicefill_status fill_by_shape(const sf_job *job) {
    return fill(job, 0);
}

static slicefill_status fill_by_shape_and_intensity(const sf_job *job) {
    return fill(job, job->image ? sf_outline_contrast(job) : 0);
}

const sf_method sf_mbi = {.name = "mbi", .fill = fill_by_shape};
const sf_method sf_mbilii = {.name = "mbilii", .fill = fill_by_shape_and_intensity};

/* Cuts each gap out of the two volumes, to be scored. */
#include "base/status.h"
#include "base/volume.h"
#include "context.h"
#include "metrics/agreement.h"
#include "plan/sections.h"

enum { TRUTH, FILLED, SIDES };

typedef struct {
    sf_runs runs[SIDES];
    const double *spacing;
    double tolerance;
    const slicefill_gap *gaps;
    slicefill_metrics *metrics;
} comparison;

/* The label on every slice of a gap. */
static sf_mask *cut_out(sf_arena *arena, const sf_runs *runs, slicefill_gap gap) {
    sf_mask *masks = SF_ZEROED(arena, sf_mask, gap.high - gap.low + 1);
    const sf_label_runs *label = sf_runs_find(runs, gap.label);
    if (!label)
        return masks;
    bool *in_gap = SF_ZEROED(arena, bool, SLICEFILL_MAX_SIZE);
    for (int slice = gap.low; slice <= gap.high; slice++)
        in_gap[slice] = true;
    const sf_extent extent = sf_extent_of(label);
    const sf_sections cut = sf_sections_cut(arena, label, &extent, gap.axis, in_gap);
    for (const sf_section *section = cut.sections; section < cut.sections + cut.count; section++)
        masks[section->slice - gap.low] = sf_section_mask(arena, &cut, section);
    return masks;
}

static slicefill_status score_gap(void *shared, size_t index, sf_worker *worker) {
    const comparison *job = shared;
    const slicefill_gap gap = job->gaps[index];
    const sf_mask *masks[SIDES];
    for (int side = 0; side < SIDES; side++)
        masks[side] = cut_out(&worker->scratch, &job->runs[side], gap);
    const sf_gap_masks cut = {
        masks[TRUTH],
        masks[FILLED],
        gap.high - gap.low + 1,
        {(float)job->spacing[sf_u_axis(gap.axis)], (float)job->spacing[sf_v_axis(gap.axis)]},
        (float)job->spacing[gap.axis],
        (float)job->tolerance};
    job->metrics[index] = sf_agreement(&worker->scratch, &cut);
    return SLICEFILL_OK;
}

static slicefill_status check(const comparison *job, const int64_t size[3], size_t gap_count,
                              slicefill_error *error) {
    if (!job->spacing || (gap_count && (!job->gaps || !job->metrics)))
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the spacing, gaps or metrics are missing");
    /* The distance maps square millimetres in single precision. */
    for (int axis = 0; axis < 3; axis++)
        if (!(job->spacing[axis] >= 1e-6 && job->spacing[axis] <= 1e6))
            return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                           "the spacing must be from 1e-6 to 1e6 mm, not %g", job->spacing[axis]);
    if (!(job->tolerance >= 0 && job->tolerance <= 1e6))
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       "the tolerance must be from 0 to 1e6 mm, not %g", job->tolerance);
    for (size_t i = 0; i < gap_count; i++) {
        const slicefill_gap *gap = &job->gaps[i];
        if (gap->axis < 0 || gap->axis > 2 || gap->low < 0 || gap->high >= size[gap->axis] ||
            (int64_t)gap->high - gap->low < 2)
            return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                           "slices %d and %d along axis %d do not enclose a gap in this volume",
                           gap->low, gap->high, gap->axis);
    }
    return SLICEFILL_OK;
}

slicefill_status slicefill_compare(slicefill_context *context, const slicefill_volume *truth,
                                   const slicefill_volume *filled, const double spacing[3],
                                   double tolerance_mm, const slicefill_gap *gaps, size_t gap_count,
                                   slicefill_metrics *metrics, slicefill_error *error) {
    if (!context)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the context is missing");
    comparison job = {
        .spacing = spacing, .tolerance = tolerance_mm, .gaps = gaps, .metrics = metrics};
    SF_TRY(sf_volume_check(truth, "the truth", NULL, SLICEFILL_BAD_LABELS, error));
    SF_TRY(sf_volume_check(filled, "the fill", truth->size, SLICEFILL_BAD_LABELS, error));
    SF_TRY(check(&job, truth->size, gap_count, error));

    const sf_team team = sf_context_team(context);
    const slicefill_volume *volumes[SIDES] = {truth, filled};
    slicefill_status status = SLICEFILL_OK;
    for (int side = 0; side < SIDES && status == SLICEFILL_OK; side++)
        status = sf_runs_scan(team, volumes[side], sf_fastest_axis(volumes[side]), &job.runs[side],
                              error);
    if (status == SLICEFILL_OK)
        status = sf_parallel_for(team, gap_count, score_gap, &job, error);
    for (int side = 0; side < SIDES; side++)
        sf_runs_free(&job.runs[side]);
    return status;
}

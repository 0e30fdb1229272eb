/* A report's slice checksums, for hosts that keep their own record of a fill. */
#include "base/status.h"
#include "base/volume.h"
#include "context.h"
#include "plan/measure.h"

#include <string.h>

typedef struct {
    const sf_label_runs *label;
    const int64_t *corner;
    int axis;
    uint64_t *checksums;
} request;

static slicefill_status sum_slices(void *shared, size_t index, sf_worker *worker) {
    (void)index;
    const request *asked = shared;
    const sf_label_runs *label = asked->label;
    const sf_extent extent = sf_extent_of(label);
    /* A voxel at a negative index wraps round to one that no report holds, as it should. */
    for (sf_run *run = label->runs; run < label->runs + label->count; run++)
        for (int axis = 0; axis < 3; axis++)
            if (axis != asked->axis)
                run->at[axis] += (uint16_t)asked->corner[axis];
    const sf_profile profile = sf_profile_of(&worker->scratch, label, &extent, asked->axis);
    for (int slice = profile.first; slice < profile.end; slice++)
        asked->checksums[slice] = sf_profile_checksum(&profile, slice);
    return SLICEFILL_OK;
}

slicefill_status slicefill_slice_checksums(slicefill_context *context,
                                           const slicefill_volume *labels, int64_t label,
                                           const int64_t corner[3], int axis, uint64_t *checksums,
                                           slicefill_error *error) {
    if (!context)
        return SF_NO_MEMORY(error);
    SF_TRY(sf_volume_check(labels, "the labels", NULL, SLICEFILL_BAD_LABELS, error));
    if (axis < 0 || axis > 2)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the axis must be 0, 1 or 2, not %d", axis);
    memset(checksums, 0, (size_t)labels->size[axis] * sizeof *checksums);
    const sf_team team = sf_context_team(context);
    sf_runs runs;
    slicefill_status status = sf_runs_scan(team, labels, sf_fastest_axis(labels), &runs, error);
    request asked = {NULL, corner, axis, checksums};
    if (status == SLICEFILL_OK && runs.count && (asked.label = sf_runs_find(&runs, label)))
        status = sf_parallel_for(team, 1, sum_slices, &asked, error);
    sf_runs_free(&runs);
    return status;
}

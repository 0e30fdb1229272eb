#include "ducts/liver.h"

#include "base/status.h"
#include "ducts/tuning.h"

enum { DARKEST = -1024, BINS_PER_HU = 4, BINS = 4096 * BINS_PER_HU };
enum { ENOUGH_VOXELS = 200000, MOST_ROWS_SKIPPED = 15 };

typedef struct {
    const sf_scan *scan;
    const sf_solid *liver;
    sf_tissue tissue;
} tissue_search;

static float quantile(const int64_t *counts, int64_t total, double share) {
    int bin = 0;
    for (int64_t seen = counts[0]; (double)seen < share * (double)total; seen += counts[++bin])
        continue;
    return (float)bin / BINS_PER_HU;
}

static slicefill_status survey_tissue(void *shared, size_t only_task, sf_worker *worker) {
    (void)only_task;
    tissue_search *self = shared;
    const sf_solid extent = sf_solid_extent(self->liver);
    const sf_box box = extent.box;
    int64_t *counts = SF_ZEROED(&worker->scratch, int64_t, BINS), total = 0;
    int64_t *steps = SF_ZEROED(&worker->scratch, int64_t, BINS);
    const int apart = 1 + (int)(2 / self->scan->spacing[0]); /* so that their noise differs */
    const double voxels = sf_solid_mm3(self->liver) / sf_solid_voxel_mm3(self->liver);
    const int every = 1 + (int)fmin(voxels / ENOUGH_VOXELS, MOST_ROWS_SKIPPED);
    float *bins = SF_NEW(&worker->scratch, float, (size_t)sf_box_width(box));
    for (int k = extent.first; k < extent.end; k++) {
        const sf_mask mask = sf_solid_slice(self->liver, k);
        for (int v = box.v0 + k % every; v < box.v1; v += every) {
            sf_scan_read(self->scan, &worker->scratch, k, (sf_box){box.u0, v, box.u1, v + 1},
                         (sf_channel){bins, 1, DARKEST, 1.0f / BINS_PER_HU});
            for (int i = 0; i < sf_box_width(box); i++)
                if (sf_mask_at(mask, box.u0 + i, v)) {
                    const float step = fabsf(bins[i] - bins[sf_max(i - apart, 0)]);
                    counts[(int)sf_clampf(bins[i] + 0.5f, 0, BINS - 1)]++;
                    steps[(int)sf_minf(step + 0.5f, BINS - 1)]++;
                    total++;
                }
        }
    }
    /* The median difference of two normal values is 0.954 of their standard deviation. */
    self->tissue =
        (sf_tissue){DARKEST + quantile(counts, total, 0.5), quantile(steps, total, 0.5) / 0.954f};
    return SLICEFILL_OK;
}

slicefill_status sf_liver_tissue(const sf_denser *call, const sf_solid *liver, sf_tissue *tissue,
                                 slicefill_error *error) {
    tissue_search self = {&call->scan, liver, {0, 0}};
    SF_TRY(sf_parallel_for(call->team, 1, survey_tissue, &self, error));
    *tissue = self.tissue;
    return SLICEFILL_OK;
}

slicefill_status sf_liver_widen(sf_team team, const sf_solid *liver, float closing, float margin,
                                sf_solid *wide, slicefill_error *error) {
    /* With room past the scan's edges too, or the closing would spread to them. */
    int room[3];
    for (int axis = 0; axis < 3; axis++)
        room[axis] = 1 + (int)(sf_maxf(closing, margin) / liver->spacing[axis]);
    *wide = sf_solid_extent(liver);
    wide->box = sf_box_grow(wide->box, room[0], room[1]);
    wide->first -= room[2];
    wide->end += room[2];
    SF_TRY(sf_solid_allocate(wide, error));
    sf_solid_copy(liver, wide);
    SF_TRY(sf_solid_dilate(team, wide, closing, error));
    if (closing > 0)
        SF_TRY(sf_solid_erode(team, wide, closing, error));
    SF_TRY(sf_solid_fill_holes(team, wide, SF_VESSEL_MOST_HOLE, error));
    return sf_solid_dilate(team, wide, margin, error);
}

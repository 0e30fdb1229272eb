#include "ducts/liver_search.h"

#include "base/status.h"
#include "ducts/blocks.h"
#include "ducts/pieces.h"
#include "ducts/tuning.h"
#include "ducts/zoom.h"

#include <stdlib.h>
#include <string.h>

/* The network's input. */
enum { CENTRE = 90, UNIT = 80, DARKEST = -160, BRIGHTEST = 240, OUTSIDE = -4 };
static const double VOXEL = 4; /* mm */

/* The whole scan is seen once, and then the surroundings of its liver in each of these mirrors. */
enum { VIEWS = 4, AROUND_LIVER = 8 /* voxels */, MOST_VOXELS = 1 << 27 };
static const bool MIRRORS[VIEWS][3] = {{0, 0, 0}, {1, 1, 1}, {1, 0, 0}, {0, 1, 1}};

typedef struct {
    const sf_scan *scan;
    double zoom[3]; /* the scan's voxels in one of the grid's */
    sf_extent grid;
    float *image, *logits; /* over the grid */
    sf_extent viewed;
    float *views; /* the logits of each, over `viewed` */
    int first_view;
    sf_solid coarse;
    const sf_solid *liver;
} search;

static sf_field plane_of(const search *self, float *values, int slice) {
    return (sf_field){self->coarse.box, values + (size_t)slice * sf_box_area(self->coarse.box)};
}

static slicefill_status reduce_slice(void *shared, size_t slice, sf_worker *worker) {
    const search *self = shared;
    sf_arena *arena = &worker->scratch;
    const sf_field plane = plane_of(self, self->image, (int)slice);
    const sf_field sum = sf_field_constant(arena, sf_scan_bounds(self->scan), 0);
    const sf_field real = sf_field_create(arena, sum.box);
    const sf_footprint print = sf_footprint_of((int)slice, self->zoom[2]);
    for (int k = print.first; k < print.end; k++) {
        sf_scan_read(self->scan, arena, k, real.box, (sf_channel){real.values, 1, 0, 1});
        const float share = sf_footprint_share(print, k) / UNIT;
        for (size_t i = 0; i < sf_box_area(real.box); i++)
            sum.values[i] += share * (sf_clampf(real.values[i], DARKEST, BRIGHTEST) - CENTRE);
    }
    memcpy(plane.values, sf_zoomed(arena, sum, self->zoom, plane.box).values,
           sf_box_area(plane.box) * sizeof(float));
    return SLICEFILL_OK;
}

/* Where a voxel of the grid is in the network's tensor. */
static size_t mirrored_index(const search *self, const sf_seen_block *block, int u, int v,
                             int slice) {
    int at[3] = {u, v, slice};
    for (int axis = 0; axis < 3; axis++)
        if (MIRRORS[self->first_view + block->view][axis])
            at[axis] = block->seen.low[axis] + block->seen.high[axis] - 1 - at[axis];
    return sf_extent_index(&block->seen, at[0], at[1], at[2]);
}

static void fill(const sf_seen_block *block, float *input, void *shared) {
    const search *self = shared;
    const int *size = self->grid.high;
    SF_EACH_VOXEL(block->seen, u, v, k)
    input[mirrored_index(self, block, u, v, k)] =
        u < size[0] && v < size[1] && k < size[2]
            ? self->image[sf_extent_index(&self->grid, u, v, k)]
            : OUTSIDE;
}

static float *view_of(const search *self, int view) {
    return self->views + (size_t)view * sf_extent_voxels(&self->viewed);
}

static void take(const sf_seen_block *block, const float *output, void *shared) {
    const search *self = shared;
    float *logits = self->views ? view_of(self, self->first_view + block->view) : self->logits;
    SF_EACH_VOXEL(block->kept, u, v, k)
    logits[sf_extent_index(&self->viewed, u, v, k)] = output[mirrored_index(self, block, u, v, k)];
}

static slicefill_status view(sf_denser *call, search *self, int count, double ends_at,
                             slicefill_error *error) {
    const sf_blocks blocks = {
        SF_FIND_LIVER,          .inputs = 1,
        .whole = self->viewed,  .largest = {192, 192, 128},
        .margin = {16, 16, 16}, .multiple = {16, 16, 16},
        .views = count,         .ends_at = ends_at,
        .fill = fill,           .take = take,
        .shared = self,
    };
    return sf_blocks_run(call, &blocks, error);
}

/* The largest piece of the positive logits, once thin links to its neighbours are cut. */
static slicefill_status pick(sf_team team, const search *self, bool *found,
                             slicefill_error *error) {
    const sf_solid *coarse = &self->coarse;
    const size_t count = sf_extent_voxels(&self->grid);
    for (size_t i = 0; i < count; i++)
        coarse->voxels[i] = self->logits[i] > 0;
    int64_t pieces;
    SF_TRY(sf_solid_erode(team, coarse, SF_LIVER_OPENING, error));
    SF_TRY(sf_pieces_keep(team, coarse, SF_KEEP_LARGEST, SF_LIVER_LEAST, &pieces, error));
    SF_TRY(sf_solid_dilate(team, coarse, 3 * SF_LIVER_OPENING, error));
    for (size_t i = 0; i < count; i++)
        coarse->voxels[i] &= self->logits[i] > 0;
    SF_TRY(sf_pieces_keep(team, coarse, SF_KEEP_LARGEST, 0, &pieces, error));
    *found = pieces > 0;
    return sf_solid_fill_holes(team, coarse, SF_LIVER_MOST_HOLE, error);
}

static sf_extent surroundings(const search *self) {
    const sf_solid liver = sf_solid_extent(&self->coarse);
    sf_extent around = {{liver.box.u0, liver.box.v0, liver.first},
                        {liver.box.u1, liver.box.v1, liver.end}};
    for (int axis = 0; axis < 3; axis++) {
        around.low[axis] = sf_max(around.low[axis] - AROUND_LIVER, 0);
        around.high[axis] = sf_min(around.high[axis] + AROUND_LIVER, self->grid.high[axis]);
    }
    return around;
}

/* Takes the mean of the views. Returns the number of voxels on which they clearly differ. */
static double combine_views(const search *self, int most_doubted[3]) {
    double doubted = 0;
    float widest = -1;
    SF_EACH_VOXEL(self->viewed, u, v, k) {
        const size_t at = sf_extent_index(&self->viewed, u, v, k);
        float *logit = &self->logits[sf_extent_index(&self->grid, u, v, k)];
        float lowest = *logit, highest = *logit;
        for (int i = 1; i < VIEWS; i++) {
            *logit += view_of(self, i)[at];
            lowest = sf_minf(lowest, view_of(self, i)[at]);
            highest = sf_maxf(highest, view_of(self, i)[at]);
        }
        *logit /= VIEWS;
        const float split = sf_minf(highest, -lowest);
        doubted += split > SF_LIVER_CLEAR_LOGIT;
        if (split > widest && *logit > 0) {
            widest = split;
            memcpy(most_doubted, (int[3]){u, v, k}, sizeof(int[3]));
        }
    }
    return doubted;
}

/* Interpolating the logits gives an outline that is finer than their grid. */
static slicefill_status outline_slice(void *shared, size_t slice, sf_worker *worker) {
    const search *self = shared;
    const sf_field plane = sf_field_constant(&worker->scratch, self->coarse.box, 0);
    const sf_footprint print = sf_footprint_of((int)slice, 1 / self->zoom[2]);
    for (int k = print.first; k < print.end; k++) {
        const sf_field from = plane_of(self, self->logits, sf_clamp(k, 0, self->coarse.end - 1));
        for (size_t i = 0; i < sf_box_area(plane.box); i++)
            plane.values[i] += sf_footprint_share(print, k) * from.values[i];
    }
    bool has_liver = false;
    for (size_t i = 0; i < sf_box_area(plane.box); i++)
        has_liver |= plane.values[i] > 0;
    if (!has_liver)
        return SLICEFILL_OK;
    const sf_mask mask = sf_solid_slice(self->liver, (int)slice);
    const sf_field fine = sf_zoomed(&worker->scratch, plane,
                                    (double[2]){1 / self->zoom[0], 1 / self->zoom[1]}, mask.box);
    for (size_t i = 0; i < sf_box_area(mask.box); i++)
        mask.pixels[i] = fine.values[i] > 0;
    return SLICEFILL_OK;
}

static slicefill_status look(sf_denser *call, double ends_at, search *self, sf_liver_doubt *doubt,
                             slicefill_error *error) {
    const sf_team team = call->team;
    const size_t count = sf_extent_voxels(&self->grid);
    self->image = calloc(count, sizeof(float));
    self->logits = calloc(count, sizeof(float));
    if (!self->image || !self->logits)
        return SF_NO_MEMORY(error);
    SF_TRY(sf_solid_allocate(&self->coarse, error));
    SF_TRY(sf_parallel_for(team, (size_t)self->coarse.end, reduce_slice, self, error));
    self->viewed = self->grid;
    SF_TRY(view(call, self, 1, (call->progress.to + ends_at) / 2, error));
    bool found;
    SF_TRY(pick(team, self, &found, error));
    if (!found)
        return SLICEFILL_OK;

    self->viewed = surroundings(self);
    self->views = calloc(VIEWS * sf_extent_voxels(&self->viewed), sizeof(float));
    if (!self->views)
        return SF_NO_MEMORY(error);
    self->first_view = 1;
    SF_TRY(view(call, self, VIEWS - 1, ends_at, error));
    const double doubted = combine_views(self, doubt->at) * sf_solid_voxel_mm3(&self->coarse);
    SF_TRY(pick(team, self, &found, error));
    doubt->share = found ? doubted / sf_solid_mm3(&self->coarse) : 0;
    for (int axis = 0; axis < 3; axis++)
        doubt->at[axis] = (int)((doubt->at[axis] + 0.5) * self->zoom[axis]);
    /* Where picking has overruled a logit, it is set to a moderate one of the other sign. */
    for (size_t i = 0; i < count; i++)
        if (self->coarse.voxels[i] != (self->logits[i] > 0))
            self->logits[i] = self->coarse.voxels[i] ? 2 : -2;
    return sf_parallel_for(team, (size_t)self->scan->size[2], outline_slice, self, error);
}

slicefill_status sf_liver_find(sf_denser *call, double ends_at, const sf_solid *liver,
                               sf_liver_doubt *doubt, slicefill_error *error) {
    const sf_scan *scan = &call->scan;
    search self = {.scan = scan, .liver = liver};
    int *size = self.grid.high;
    for (int axis = 0; axis < 3; axis++) {
        size[axis] = sf_max((int)lround(scan->size[axis] * scan->spacing[axis] / VOXEL), 1);
        self.zoom[axis] = (double)scan->size[axis] / size[axis];
        self.coarse.spacing[axis] = (float)(self.zoom[axis] * scan->spacing[axis]);
    }
    if (sf_extent_voxels(&self.grid) > MOST_VOXELS)
        return SF_FAIL(error, SLICEFILL_BAD_IMAGE,
                       "the scan spans %.0f x %.0f x %.0f mm, far more than a body; check its "
                       "spacing",
                       size[0] * VOXEL, size[1] * VOXEL, size[2] * VOXEL);
    self.coarse.box = (sf_box){0, 0, size[0], size[1]};
    self.coarse.end = size[2];
    const slicefill_status status = look(call, ends_at, &self, doubt, error);
    free(self.image);
    free(self.logits);
    free(self.views);
    free(self.coarse.voxels);
    return status;
}

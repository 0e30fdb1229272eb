#include "ducts/solid.h"

#include "base/status.h"
#include "base/volume.h"
#include "shapes/distance.h"
#include "shapes/regions.h"

#include <stdlib.h>
#include <string.h>

static size_t slices_of(const sf_solid *solid) {
    return (size_t)(solid->end - solid->first);
}

static size_t voxels_of(const sf_solid *solid) {
    return slices_of(solid) * sf_box_area(solid->box);
}

slicefill_status sf_solid_allocate(sf_solid *solid, slicefill_error *error) {
    solid->voxels = calloc(slices_of(solid), sf_box_area(solid->box));
    return solid->voxels ? SLICEFILL_OK : SF_NO_MEMORY(error);
}

double sf_solid_mm3(const sf_solid *solid) {
    double count = 0;
    for (int k = solid->first; k < solid->end; k++)
        count += (double)sf_mask_area(sf_solid_slice(solid, k));
    return count * sf_solid_voxel_mm3(solid);
}

sf_solid sf_solid_extent(const sf_solid *solid) {
    sf_solid extent = *solid;
    extent.box = (sf_box){0};
    extent.first = solid->end;
    extent.voxels = NULL;
    const sf_box box = solid->box;
    for (int k = solid->first; k < solid->end; k++)
        for (int v = box.v0; v < box.v1; v++) {
            const uint8_t *row = sf_solid_slice(solid, k).pixels + sf_box_index(box, box.u0, v);
            const uint8_t *start = memchr(row, 1, (size_t)sf_box_width(box));
            if (!start)
                continue;
            int end = sf_box_width(box);
            while (!row[end - 1])
                end--;
            extent.box = sf_box_union(
                extent.box, (sf_box){box.u0 + (int)(start - row), v, box.u0 + end, v + 1});
            extent.first = sf_min(extent.first, k);
            extent.end = k + 1;
        }
    return extent;
}

void sf_solid_copy(const sf_solid *from, const sf_solid *to) {
    const sf_box both = sf_box_intersection(from->box, to->box);
    for (int k = sf_max(from->first, to->first); k < sf_min(from->end, to->end); k++)
        for (int v = both.v0; v < both.v1; v++)
            memcpy(sf_solid_slice(to, k).pixels + sf_box_index(to->box, both.u0, v),
                   sf_solid_slice(from, k).pixels + sf_box_index(from->box, both.u0, v),
                   (size_t)sf_box_width(both));
}

typedef struct {
    const sf_solid *solid;
    double size;
    const slicefill_volume *volume;
} operation;

static slicefill_status apply(sf_team team, size_t count, sf_task task, operation self,
                              slicefill_error *error) {
    return sf_parallel_for(sf_team_for(team, (double)voxels_of(self.solid)), count, task, &self,
                           error);
}

static slicefill_status read_slice(void *shared, size_t slice, sf_worker *worker) {
    const operation *self = shared;
    const sf_mask mask = sf_solid_slice(self->solid, (int)slice);
    float *row = SF_NEW(&worker->scratch, float, (size_t)mask.box.u1);
    for (int v = 0; v < mask.box.v1; v++) {
        uint8_t *pixels = mask.pixels + sf_box_index(mask.box, 0, v);
        sf_volume_read_row(self->volume, 0, v, (int)slice, mask.box.u1, row);
        for (int u = 0; u < mask.box.u1; u++)
            pixels[u] = fabsf(row[u]) > 0;
    }
    return SLICEFILL_OK;
}

slicefill_status sf_solid_read(sf_team team, const sf_solid *solid, const slicefill_volume *volume,
                               slicefill_error *error) {
    return apply(team, slices_of(solid), read_slice, (operation){solid, 0, volume}, error);
}

static slicefill_status write_slice(void *shared, size_t slice, sf_worker *worker) {
    (void)worker;
    const operation *self = shared;
    const slicefill_volume *to = self->volume;
    for (int v = 0; v < to->size[1]; v++)
        sf_label_write(sf_voxel(to, 0, v, (int64_t)slice), to->type, to->stride[0],
                       (int)to->size[0], 0);
    if ((int)slice < self->solid->first || (int)slice >= self->solid->end)
        return SLICEFILL_OK;
    const sf_mask mask = sf_solid_slice(self->solid, (int)slice);
    for (int v = mask.box.v0; v < mask.box.v1; v++)
        for (int u = mask.box.u0, end; u < mask.box.u1; u = end) {
            const uint8_t *run = mask.pixels + sf_box_index(mask.box, u, v);
            for (end = u + 1; end < mask.box.u1 && run[end - u] == *run;)
                end++;
            if (*run)
                sf_label_write(sf_voxel(to, u, v, (int64_t)slice), to->type, to->stride[0], end - u,
                               *run);
        }
    return SLICEFILL_OK;
}

slicefill_status sf_solid_write(sf_team team, const sf_solid *solid, const slicefill_volume *volume,
                                slicefill_error *error) {
    return apply(team, (size_t)volume->size[2], write_slice, (operation){solid, 0, volume}, error);
}

/* Each pixel becomes 1 + the number of slices, either way, that the balls about this slice's set
 * pixels reach through it; 0 if none covers it. */
static SF_VECTORISED(void, distances_to_reaches,
                     (const float *restrict distances, size_t count, float radius,
                      float slice_spacing, uint8_t *restrict reaches),
                     (distances, count, radius, slice_spacing, reaches)) {
    for (size_t i = 0; i < count; i++) {
        const float distance = sf_maxf(distances[i], 0);
        const float height = sqrtf(sf_maxf(radius * radius - distance * distance, 0));
        const int reach = (int)sf_minf(1 + height / slice_spacing, UINT8_MAX);
        reaches[i] = (uint8_t)(distance <= radius ? reach : 0);
    }
}

static slicefill_status find_reaches(void *shared, size_t index, sf_worker *worker) {
    const operation *self = shared;
    const sf_mask mask = sf_solid_slice(self->solid, self->solid->first + (int)index);
    if (!memchr(mask.pixels, 1, sf_box_area(mask.box)))
        return SLICEFILL_OK;
    const float *spacing = self->solid->spacing;
    const sf_field distances = sf_signed_distance(&worker->scratch, mask, mask.box, spacing);
    distances_to_reaches(distances.values, sf_box_area(mask.box), (float)self->size, spacing[2],
                         mask.pixels);
    return SLICEFILL_OK;
}

static SF_VECTORISED(void, carry_reaches,
                     (const uint8_t *restrict from, size_t count, uint8_t *restrict to),
                     (from, count, to)) {
    for (size_t i = 0; i < count; i++)
        to[i] = (uint8_t)sf_max(to[i], from[i] - 1);
}

static SF_VECTORISED(void, binarise, (uint8_t * voxels, size_t count, bool inverted),
                     (voxels, count, inverted)) {
    for (size_t i = 0; i < count; i++)
        voxels[i] = (voxels[i] != 0) != inverted;
}

slicefill_status sf_solid_dilate(sf_team team, const sf_solid *solid, float radius,
                                 slicefill_error *error) {
    if (!(radius > 0))
        return SLICEFILL_OK;
    const size_t slices = slices_of(solid), area = sf_box_area(solid->box);
    SF_TRY(apply(team, slices, find_reaches, (operation){solid, radius, NULL}, error));
    for (size_t k = 1; k < slices; k++)
        carry_reaches(solid->voxels + (k - 1) * area, area, solid->voxels + k * area);
    for (size_t k = slices - 1; k > 0; k--)
        carry_reaches(solid->voxels + k * area, area, solid->voxels + (k - 1) * area);
    binarise(solid->voxels, voxels_of(solid), false);
    return SLICEFILL_OK;
}

slicefill_status sf_solid_erode(sf_team team, const sf_solid *solid, float radius,
                                slicefill_error *error) {
    binarise(solid->voxels, voxels_of(solid), true);
    SF_TRY(sf_solid_dilate(team, solid, radius, error));
    binarise(solid->voxels, voxels_of(solid), true);
    return SLICEFILL_OK;
}

static slicefill_status fill_slice_holes(void *shared, size_t index, sf_worker *worker) {
    const operation *self = shared;
    const sf_mask mask = sf_solid_slice(self->solid, self->solid->first + (int)index);
    const sf_mask inverse = sf_mask_crop(&worker->scratch, mask, sf_box_grow(mask.box, 1, 1));
    binarise(inverse.pixels, sf_box_area(inverse.box), true);
    const sf_regions background = sf_regions_find(&worker->scratch, inverse);
    for (int i = 1; i < background.count; i++) /* the first holds the added border */
        if ((double)background.regions[i].area <= self->size)
            sf_region_paint(&background, i, mask);
    return SLICEFILL_OK;
}

slicefill_status sf_solid_fill_holes(sf_team team, const sf_solid *solid, double most_mm2,
                                     slicefill_error *error) {
    const double pixels = most_mm2 / solid->spacing[0] / solid->spacing[1];
    return apply(team, slices_of(solid), fill_slice_holes, (operation){solid, pixels, NULL}, error);
}

#include "ducts/pieces.h"

#include "base/status.h"
#include "base/volume.h"
#include "context.h"
#include "shapes/regions.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const sf_solid *solid;
    sf_keeping keeping;
    double least_voxels;
    int64_t kept;
} sieve;

/* A slice's regions, which are numbered from `base` among those of all slices. */
typedef struct {
    sf_regions found;
    int base;
} layer;

/* Spans that are each a pixel longer overlap if they touched at a corner. */
static sf_regions lengthened(sf_arena *arena, sf_regions regions, int dv) {
    const sf_span *given = regions.spans;
    regions.spans = SF_NEW(arena, sf_span, (size_t)regions.span_count);
    for (int i = 0; i < regions.span_count; i++) {
        regions.spans[i] = given[i];
        regions.spans[i].u1++;
        regions.spans[i].v += dv;
    }
    return regions;
}

static void join_layers(sf_arena *arena, const layer *below, const layer *above, int *parents) {
    for (int dv = -1; dv <= 1; dv++) {
        const sf_arena_mark mark = arena->top;
        const sf_regions a = lengthened(arena, below->found, 0);
        const sf_regions b = lengthened(arena, above->found, dv);
        int count;
        const sf_contact *contacts = sf_regions_contacts(arena, &a, &b, &count);
        for (int i = 0; i < count; i++)
            sf_sets_join(parents, below->base + contacts[i].a, above->base + contacts[i].b);
        arena->top = mark;
    }
}

static slicefill_status sift(void *shared, size_t only_task, sf_worker *worker) {
    (void)only_task;
    sieve *self = shared;
    const sf_solid *solid = self->solid;
    sf_arena *arena = &worker->scratch;
    const int slices = solid->end - solid->first;
    layer *layers = SF_NEW(arena, layer, (size_t)slices);
    int total = 0;
    for (int k = 0; k < slices; k++) {
        layers[k] = (layer){sf_regions_find(arena, sf_solid_slice(solid, solid->first + k)), total};
        if (layers[k].found.count > INT_MAX - total)
            return SF_NO_MEMORY(&worker->error);
        total += layers[k].found.count;
    }
    int *parents = sf_sets_create(arena, total);
    for (int k = 1; k < slices; k++)
        join_layers(arena, &layers[k - 1], &layers[k], parents);

    double *voxels = SF_ZEROED(arena, double, (size_t)total); /* of each piece, at its root */
    for (const layer *at = layers; at < layers + slices; at++)
        for (int i = 0; i < at->found.count; i++)
            voxels[sf_sets_root(parents, at->base + i)] += (double)at->found.regions[i].area;
    int largest = 0;
    for (int i = 1; i < total; i++)
        largest = voxels[i] > voxels[largest] ? i : largest;
    for (int i = 0; i < total; i++) {
        if (voxels[i] < self->least_voxels || (self->keeping == SF_KEEP_LARGEST && i != largest))
            voxels[i] = 0;
        self->kept += voxels[i] > 0;
    }
    for (int k = 0; k < slices; k++) {
        const sf_mask mask = sf_solid_slice(solid, solid->first + k);
        memset(mask.pixels, 0, sf_box_area(mask.box));
        for (int i = 0; i < layers[k].found.count; i++)
            if (voxels[sf_sets_root(parents, layers[k].base + i)] > 0)
                sf_region_paint(&layers[k].found, i, mask);
    }
    return SLICEFILL_OK;
}

slicefill_status sf_pieces_keep(sf_team team, const sf_solid *solid, sf_keeping keeping,
                                double least_mm3, int64_t *count, slicefill_error *error) {
    sieve self = {solid, keeping, least_mm3 / sf_solid_voxel_mm3(solid), 0};
    SF_TRY(sf_parallel_for(team, 1, sift, &self, error));
    *count = self.kept;
    return SLICEFILL_OK;
}

slicefill_status slicefill_count_pieces(slicefill_context *context, const slicefill_volume *mask,
                                        int64_t *pieces, slicefill_error *error) {
    SF_TRY(sf_volume_check(mask, "the mask", NULL, SLICEFILL_BAD_LABELS, error));
    const sf_team team = sf_context_team(context);
    sf_solid solid = {{0, 0, (int)mask->size[0], (int)mask->size[1]},
                      .end = (int)mask->size[2],
                      .spacing = {1, 1, 1}};
    SF_TRY(sf_solid_allocate(&solid, error));
    slicefill_status status = sf_solid_read(team, &solid, mask, error);
    if (status == SLICEFILL_OK)
        status = sf_pieces_keep(team, &solid, SF_KEEP_ALL, 0, pieces, error);
    free(solid.voxels);
    return status;
}

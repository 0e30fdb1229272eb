/* One label of one layer, slice by slice across one axis of the grid that the layers share. */
#ifndef SF_STRUCTURE_H
#define SF_STRUCTURE_H

#include "relations/patch.h"
#include "runs/measure.h"

typedef struct {
    sf_patch drawn, generated; /* as the fill left them */
    sf_patch whole;            /* as it is now */
    sf_patch firm; /* never taken away: the drawn pixels, and those around an inner one's */
    /* How loosely drawn slices hold this one: (slice - low) (high - slice) / (high - low) within a
     * filled gap, as a random walk pinned at both ends would vary. Elsewhere 0: it cannot grow. */
    float play;
} sf_layer_slice;

typedef struct {
    const slicefill_layer *layer;
    int64_t label;
    int axis;
    sf_extent extent; /* in the shared grid, as the fill left it */
    sf_layer_slice *sections;
    bool is_filled; /* it has generated voxels */
    bool is_sparse; /* some slice between its first and its last is empty */
} sf_structure;

/* NULL beyond its first and last slices. */
static inline sf_layer_slice *sf_slice_of(const sf_structure *own, int slice) {
    const int first = own->extent.low[own->axis];
    return slice >= first && slice < own->extent.high[own->axis] ? &own->sections[slice - first]
                                                                 : NULL;
}

/* Sets one structure for each label of `output`, which holds the runs of the layer's output. */
void sf_structures_read(sf_arena *arena, const slicefill_layer *layer, const sf_runs *output,
                        int axis, sf_structure *structures);

/* Both change the layer's output too. Growing leaves out what the layer has no room for. Taking
 * away spares firm pixels, and returns whether there were any others. */
void sf_structure_grow(sf_arena *arena, sf_structure *own, int slice, sf_patch wanted);
bool sf_structure_take_away(sf_arena *arena, sf_structure *own, int slice, sf_patch unwanted);

#endif

/* Mends the generated voxels of layers that were filled one by one (docs/planning.md). */
#include "base/status.h"
#include "base/volume.h"
#include "context.h"
#include "plan/plan.h"
#include "relations/evidence.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    sf_structure *a, *b; /* the inner and the outer, or the smaller and the larger */
} pair;

typedef struct {
    pair *pairs;
    size_t count, capacity;
} pair_list;

typedef struct {
    sf_structure *first, *end;
} structure_list;

typedef struct {
    const slicefill_layer *layers;
    sf_runs *outputs;
    size_t count;
    int axis;
} relating;

static void add_pair(sf_arena *arena, pair_list *list, sf_structure *a, sf_structure *b) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 16;
        pair *grown = SF_NEW(arena, pair, list->capacity);
        if (list->count)
            memcpy(grown, list->pairs, list->count * sizeof *grown);
        list->pairs = grown;
    }
    list->pairs[list->count++] = (pair){a, b};
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* No two structures tie, so nothing depends on how qsort works. */
static int compare_sizes(const sf_structure *a, const sf_structure *b) {
    return a->extent.voxels != b->extent.voxels ? COMPARE(a->extent.voxels, b->extent.voxels)
           : a->layer != b->layer               ? COMPARE(a->layer, b->layer)
                                                : COMPARE(a->label, b->label);
}

static int smaller_first(const void *first, const void *second) {
    const pair *p = first, *q = second;
    return p->b != q->b ? compare_sizes(p->b, q->b) : compare_sizes(p->a, q->a);
}

static int leftmost_first(const void *first, const void *second) {
    const sf_structure *a = first, *b = second;
    return COMPARE(a->extent.low[0], b->extent.low[0]);
}

static bool are_boxes_near(const sf_extent *a, const sf_extent *b) {
    for (int axis = 0; axis < 3; axis++)
        if (a->low[axis] >= b->high[axis] + SF_ABUTTING_REACH ||
            b->low[axis] >= a->high[axis] + SF_ABUTTING_REACH)
            return false;
    return true;
}

static void find_relations(sf_arena *arena, sf_structure *structures, size_t count,
                           pair_list *nested, pair_list *abutting) {
    qsort(structures, count, sizeof *structures, leftmost_first);
    for (sf_structure *one = structures; one < structures + count; one++)
        for (sf_structure *other = one + 1;
             other < structures + count &&
             other->extent.low[0] < one->extent.high[0] + SF_ABUTTING_REACH;
             other++) {
            if (one->layer == other->layer || !(one->is_filled || other->is_filled) ||
                !are_boxes_near(&one->extent, &other->extent))
                continue;
            sf_structure *a = compare_sizes(one, other) < 0 ? one : other;
            sf_structure *b = a == one ? other : one;
            const size_t before = nested->count;
            if (sf_is_drawn_inside(a, b))
                add_pair(arena, nested, a, b);
            if (sf_is_drawn_inside(b, a))
                add_pair(arena, nested, b, a);
            if (nested->count == before && sf_are_drawn_abutting(a, b))
                add_pair(arena, abutting, a, b);
        }
    if (nested->count)
        qsort(nested->pairs, nested->count, sizeof(pair), smaller_first);
    if (abutting->count)
        qsort(abutting->pairs, abutting->count, sizeof(pair), smaller_first);
}

static bool covers(sf_patch outer, sf_patch inner) {
    return sf_patch_overlap(outer, inner) == sf_patch_area(inner);
}

/* The other labels of its layer give up what they generated there. */
static void make_room(sf_arena *arena, structure_list all, const sf_structure *own, int slice,
                      sf_patch needed) {
    for (sf_structure *other = all.first; other < all.end; other++)
        if (other != own && other->layer == own->layer && sf_slice_of(other, slice))
            sf_structure_take_away(arena, other, slice, needed);
}

/* The outer one takes in what is firm of the inner, and the rest where the inner is the surer. */
static void grow_outer(sf_arena *arena, structure_list all, sf_structure *inner,
                       sf_structure *outer) {
    const sf_slice_range slices = sf_common_slices(inner, outer);
    for (int slice = slices.first; slice < slices.end; slice++) {
        sf_layer_slice *in = sf_slice_of(inner, slice), *out = sf_slice_of(outer, slice);
        if (!out->play)
            continue;
        sf_patch wanted = in->play < out->play ? in->whole : in->firm;
        if (!covers(out->whole, wanted)) {
            /* A part gains nothing on its own drawn slices; a slip is no such part. */
            const sf_patch settled = sf_patch_minus(
                arena, out->drawn, sf_patch_pieces_on(arena, out->whole, out->generated));
            wanted = sf_patch_minus(arena, wanted, sf_patch_pieces_on(arena, wanted, settled));
            sf_structure_grow(arena, outer, slice, wanted);
            const sf_patch needed = sf_patch_and(arena, wanted, in->firm);
            if (!covers(out->whole, needed)) {
                make_room(arena, all, outer, slice, needed);
                sf_structure_grow(arena, outer, slice, needed);
            }
        }
        if (!covers(out->firm, in->firm))
            out->firm = sf_patch_or(arena, out->firm, sf_patch_and(arena, in->firm, out->whole));
    }
}

/* Shared pixels go to the one for which they are firm, else to the surer, else to the smaller. */
static void part(sf_arena *arena, sf_structure *smaller, sf_structure *larger) {
    const sf_slice_range slices = sf_common_slices(smaller, larger);
    for (int slice = slices.first; slice < slices.end; slice++) {
        const sf_layer_slice *a = sf_slice_of(smaller, slice), *b = sf_slice_of(larger, slice);
        if (!sf_patch_overlap(a->whole, b->whole))
            continue;
        sf_structure *loser = a->play <= b->play ? larger : smaller;
        sf_structure *winner = loser == larger ? smaller : larger;
        sf_structure_take_away(arena, loser, slice, sf_slice_of(winner, slice)->whole);
        sf_structure_take_away(arena, winner, slice, sf_slice_of(loser, slice)->whole);
    }
}

/* Returns whether it took anything away. */
static bool trim_inner(sf_arena *arena, sf_structure *inner, const sf_structure *outer) {
    const sf_slice_range slices = sf_common_slices(inner, outer);
    bool trimmed = false;
    for (int slice = slices.first; slice < slices.end; slice++) {
        const sf_layer_slice *in = sf_slice_of(inner, slice), *out = sf_slice_of(outer, slice);
        const int64_t area = sf_patch_area(in->whole);
        const int64_t inside = sf_patch_overlap(in->whole, out->whole);
        /* An outer one with empty slices may be unfinished on this one too. */
        if (inside < area && !(outer->is_sparse && 2 * inside < area))
            trimmed |= sf_structure_take_away(arena, inner, slice,
                                              sf_patch_minus(arena, in->whole, out->whole));
    }
    return trimmed;
}

/* Growth passes outwards, and then nothing grows again, so no step undoes one before it. */
static slicefill_status mend(void *shared, size_t index, sf_worker *worker) {
    (void)index;
    const relating *work = shared;
    sf_arena *arena = &worker->scratch;
    size_t count = 0;
    for (size_t i = 0; i < work->count; i++) {
        sf_runs *output = &work->outputs[i];
        const int64_t first_obstacle = work->layers[i].first_obstacle;
        while (first_obstacle && output->count &&
               output->labels[output->count - 1].value >= first_obstacle)
            output->count--;
        count += output->count;
    }
    sf_structure *structures = SF_NEW(arena, sf_structure, count), *next = structures;
    for (size_t i = 0; i < work->count; next += work->outputs[i++].count)
        sf_structures_read(arena, &work->layers[i], &work->outputs[i], work->axis, next);
    pair_list nested = {0}, abutting = {0};
    find_relations(arena, structures, count, &nested, &abutting);
    for (size_t i = 0; i < nested.count; i++)
        grow_outer(arena, (structure_list){structures, next}, nested.pairs[i].a, nested.pairs[i].b);
    for (size_t i = 0; i < abutting.count; i++)
        part(arena, abutting.pairs[i].a, abutting.pairs[i].b);
    for (bool trimmed = true; trimmed;) {
        trimmed = false;
        for (size_t i = nested.count; i-- > 0;)
            trimmed |= trim_inner(arena, nested.pairs[i].a, nested.pairs[i].b);
    }
    return SLICEFILL_OK;
}

static slicefill_status relate_across(sf_team team, const slicefill_layer *layers, size_t count,
                                      int axis, slicefill_error *error) {
    relating work = {layers, calloc(count, sizeof(sf_runs)), count, axis};
    if (!work.outputs)
        return SF_NO_MEMORY(error);
    slicefill_status status = SLICEFILL_OK;
    for (size_t i = 0; i < count && status == SLICEFILL_OK; i++)
        status = sf_runs_scan(team, &layers[i].output, sf_u_axis(axis), &work.outputs[i], error);
    if (status == SLICEFILL_OK)
        status = sf_parallel_for(team, 1, mend, &work, error);
    for (size_t i = 0; i < count; i++)
        sf_runs_free(&work.outputs[i]);
    free(work.outputs);
    return status;
}

static slicefill_status check_layer(const slicefill_layer *layer, slicefill_error *error) {
    const slicefill_plan *plan = layer->plan;
    if (plan && !plan->method)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "a layer's plan has not been run");
    SF_TRY(sf_volume_check(&layer->output, "a layer", plan ? plan->size : NULL,
                           SLICEFILL_BAD_LABELS, error));
    for (int axis = 0; axis < 3; axis++)
        if (layer->corner[axis] < -SLICEFILL_MAX_SIZE || layer->corner[axis] > SLICEFILL_MAX_SIZE)
            return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                           "a layer's corner must be within %d voxels of 0", SLICEFILL_MAX_SIZE);
    if (!layer->intensity_range)
        return SLICEFILL_OK;
    return layer->image ? sf_volume_check(layer->image, "a layer's image", layer->output.size,
                                          SLICEFILL_BAD_IMAGE, error)
                        : SF_FAIL(error, SLICEFILL_BAD_OPTION, "an intensity range needs an image");
}

slicefill_status slicefill_keep_relations(slicefill_context *context, const slicefill_layer *layers,
                                          size_t count, slicefill_error *error) {
    if (!context)
        return SF_NO_MEMORY(error);
    bool is_filled_across[3] = {false};
    for (const slicefill_layer *layer = layers; layer < layers + count; layer++) {
        SF_TRY(check_layer(layer, error));
        for (size_t i = 0; layer->plan && i < layer->plan->gap_count; i++)
            is_filled_across[layer->plan->gaps[i].axis] |=
                layer->plan->gaps[i].verdict == SLICEFILL_GAP_FILL;
    }
    for (int axis = 0; axis < 3 && count > 1; axis++)
        if (is_filled_across[axis])
            SF_TRY(relate_across(sf_context_team(context), layers, count, axis, error));
    return SLICEFILL_OK;
}

#include "fill/merge.h"

#include "base/status.h"
#include "base/volume.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const slicefill_plan *plan;
    const slicefill_volume *output;
} drawing;

static slicefill_status clear_layer(void *shared, size_t index, sf_worker *worker) {
    (void)worker;
    const slicefill_volume *rows = shared;
    for (int row = 0; row < rows->size[0]; row++)
        sf_label_write(sf_voxel(rows, row, (int64_t)index, 0), rows->type, rows->stride[2],
                       (int)rows->size[2], 0);
    return SLICEFILL_OK;
}

static slicefill_status clear(sf_team team, const slicefill_volume *volume,
                              slicefill_error *error) {
    slicefill_volume rows = sf_volume_across(volume, sf_fastest_axis(volume));
    return sf_parallel_for(team, (size_t)rows.size[1], clear_layer, &rows, error);
}

static slicefill_status draw_label(void *shared, size_t index, sf_worker *worker) {
    (void)worker;
    const slicefill_volume *output = ((const drawing *)shared)->output;
    const sf_label_runs *label = &((const drawing *)shared)->plan->runs.labels[index];
    for (const sf_run *run = label->runs; run < label->runs + label->count; run++)
        sf_label_write(sf_voxel(output, run->at[0], run->at[1], run->at[2]), output->type,
                       output->stride[label->along], run->length, label->value);
    return SLICEFILL_OK;
}

/* One byte a voxel, in the output's memory order. Pages that no job reaches are never touched. */
static slicefill_volume ranks_like(const slicefill_volume *output) {
    slicefill_volume ranks = *output;
    const int fastest = sf_fastest_axis(output);
    const int order[3] = {fastest, sf_u_axis(fastest), sf_v_axis(fastest)};
    int64_t count = 1;
    for (int i = 0; i < 3; i++) {
        ranks.stride[order[i]] = count;
        count *= ranks.size[order[i]];
    }
    ranks.type = SLICEFILL_UINT8;
    ranks.data = calloc((size_t)count, 1);
    return ranks;
}

slicefill_status sf_merger_begin(sf_merger *merger, sf_team team, const slicefill_plan *plan,
                                 const slicefill_volume *image, const slicefill_volume *output,
                                 const slicefill_options *options, slicefill_error *error) {
    *merger = (sf_merger){
        .output = *output, .image = image, .options = options, .lock_count = SF_MERGE_LOCKS};
    bool several_labels = false;
    for (size_t i = 1; i < plan->gap_count; i++) {
        several_labels |= plan->gaps[i].label != plan->gaps[0].label;
        if (plan->gaps[i].axis != plan->gaps[0].axis)
            merger->lock_count = 1;
    }
    if (several_labels) {
        merger->ranks = ranks_like(output);
        if (!merger->ranks.data)
            return SF_NO_MEMORY(error);
    }
    slicefill_status status = SLICEFILL_OK;
    team = sf_team_for(team, sf_volume_voxels(output) / 8);
    if (!options->output_is_zero)
        status = clear(team, output, error);
    if (status == SLICEFILL_OK && options->uncertainty)
        status = clear(team, options->uncertainty, error);
    if (status == SLICEFILL_OK)
        status =
            sf_parallel_for(team, plan->runs.count, draw_label, &(drawing){plan, output}, error);
    if (status != SLICEFILL_OK) {
        free(merger->ranks.data);
        return status;
    }
    for (int i = 0; i < merger->lock_count; i++)
        pthread_mutex_init(&merger->locks[i], NULL);
    return SLICEFILL_OK;
}

void sf_merger_end(sf_merger *merger) {
    for (int i = 0; i < merger->lock_count; i++)
        pthread_mutex_destroy(&merger->locks[i]);
    free(merger->ranks.data);
}

static bool may_paint_over(const slicefill_options *options, int64_t label) {
    for (size_t i = 0; i < options->over_count; i++)
        if (options->over[i] == label)
            return true;
    return false;
}

/* A pixel's rank is `base`, plus up to `range` as its score deepens. */
typedef struct {
    float base, range;
} standing;

/* Depth alone would let an organ swallow a tumour inside it, so a structure 16 times smaller always
 * wins. Any label outranks one that may be painted over. */
static standing standing_of(const slicefill_options *options, const sf_gap_place *place) {

    const float halvings = sf_clampf(16 - log2f(0.5f * (float)(sf_gap_area(place) + 1)), 0, 12);
    const standing own = {1.37f + roundf(15.75f * halvings), 63};
    if (!options->over_count)
        return own;
    const bool yields = may_paint_over(options, place->label->label->value);
    return (standing){own.base / 2 + (yields ? 0.5f : 128), own.range / 2};
}

/* 0 outside the structure. */
SF_VECTORISED static void rank_scores(const float *restrict scores, int count, standing own,
                                      uint8_t *restrict ranks) {
    const float half_way = 2; /* the depth that earns half of the range */
    for (int i = 0; i < count; i++) {
        float depth = sf_clampf(-scores[i], 0, 1e4f);
        ranks[i] =
            (uint8_t)(int)(depth > 0 ? own.base + own.range * depth / (depth + half_way) : 0);
    }
}

/* One row's claim on the output. Voxels are compared as unsigned integers of their size. */
typedef struct {
    const uint8_t *ranks;
    int count;
    char *voxels;
    uint8_t *best; /* 0 marks a voxel that is drawn or free */
    int64_t voxel_stride, best_stride;
    char *label; /* one voxel of it */
} claim;

/* A claim's outcome: it won a voxel; it met another label's drawn voxels. */
enum { WON = 1, MET = 2 };

#define CLAIM_LOOP(type, voxel_step, best_step)                                                    \
    for (int i = 0; i < row.count; i++) {                                                          \
        type held = voxels[i * (voxel_step)];                                                      \
        uint8_t rank = ranks[i], rival = best[i * (best_step)];                                    \
        uint8_t beats = (rival > 0) & ((rank > rival) | ((rank == rival) & (label < held)));       \
        uint8_t wins = (rank > 0) & ((held == 0) | beats);                                         \
        outcome |= wins * WON | ((rank > 0) & (rival == 0) & (held != 0) & (held != label)) * MET; \
        voxels[i * (voxel_step)] = wins ? label : held;                                            \
        best[i * (best_step)] = wins ? rank : rival;                                               \
    }

#define DEFINE_CLAIM(name, type)                                                                   \
    SF_VECTORISED static int name(claim row) {                                                     \
        typedef type voxel;                                                                        \
        const uint8_t *restrict ranks = row.ranks;                                                 \
        uint8_t *restrict best = row.best, outcome = 0;                                            \
        voxel *restrict voxels = (voxel *)row.voxels, label;                                       \
        memcpy(&label, row.label, sizeof label);                                                   \
        const int64_t step = row.voxel_stride / (int64_t)sizeof label;                             \
        if (step == 1 && row.best_stride == 1)                                                     \
            CLAIM_LOOP(voxel, 1, 1)                                                                \
        else                                                                                       \
            CLAIM_LOOP(voxel, step, row.best_stride)                                               \
        return outcome;                                                                            \
    }
DEFINE_CLAIM(claim_8, uint8_t)
DEFINE_CLAIM(claim_16, uint16_t)
DEFINE_CLAIM(claim_32, uint32_t)
DEFINE_CLAIM(claim_64, uint64_t)

static void paint_over(const sf_merger *merger, claim row, sf_gap_place *place) {
    const int64_t label = place->label->label->value;
    for (int i = 0; i < row.count; i++) {
        char *voxel = row.voxels + i * row.voxel_stride;
        int64_t held = 0;
        if (!row.ranks[i] || row.best[i * row.best_stride] ||
            !slicefill_label_read(voxel, merger->output.type, &held) || held == label)
            continue;
        if (may_paint_over(merger->options, held)) {
            place->gained = true;
            sf_label_write(voxel, merger->output.type, 0, 1, label);
            row.best[i * row.best_stride] = row.ranks[i];
        } else if (!place->blocked_by) {
            place->blocked_by = held;
        }
    }
}

static void limit_to_range(const sf_merger *merger, int axis, int u, int v, int slice, int count,
                           float *intensities, uint8_t *ranks) {
    const slicefill_volume image = sf_volume_across(merger->image, axis);
    const double *range = merger->options->intensity_range;
    sf_volume_read_row(&image, u, v, slice, count, intensities);
    for (int i = 0; i < count; i++)
        if (!(intensities[i] >= (float)range[0] && intensities[i] <= (float)range[1]))
            ranks[i] = 0;
}

void sf_merge(sf_merger *merger, sf_arena *arena, sf_gap_place *place, int axis, int slice,
              sf_field scores) {
    const standing own = standing_of(merger->options, place);
    const slicefill_volume output = sf_volume_across(&merger->output, axis);
    const slicefill_volume best = sf_volume_across(&merger->ranks, axis);
    const sf_box box =
        sf_box_intersection(scores.box, (sf_box){0, 0, (int)output.size[0], (int)output.size[1]});
    const int width = sf_box_width(box);
    const size_t voxel = slicefill_type_size(output.type);
    sf_arena_mark mark = arena->top;
    uint8_t *ranks = SF_NEW(arena, uint8_t, sf_box_area(box));
    uint8_t *no_rivals = SF_NEW(arena, uint8_t, (size_t)width);
    float *intensities = SF_NEW(arena, float, (size_t)width);
    for (int v = box.v0; v < box.v1; v++) {
        uint8_t *row = ranks + sf_box_index(box, box.u0, v);
        rank_scores(scores.values + sf_box_index(scores.box, box.u0, v), width, own, row);
        if (merger->options->intensity_range)
            limit_to_range(merger, axis, box.u0, v, slice, width, intensities, row);
    }
    claim row = {.count = width,
                 .voxel_stride = output.stride[0],
                 .best_stride = best.data ? best.stride[0] : 1};
    row.label = SF_NEW(arena, char, voxel);
    sf_label_write(row.label, output.type, 0, 1, place->label->label->value);

    pthread_mutex_t *lock = sf_merger_lock(merger, slice);
    pthread_mutex_lock(lock);
    for (int v = box.v0; v < box.v1; v++) {
        row.ranks = ranks + sf_box_index(box, box.u0, v);
        if (!row.ranks[0] && !memcmp(row.ranks, row.ranks + 1, (size_t)width - 1))
            continue;
        row.voxels = sf_voxel(&output, box.u0, v, slice);
        row.best = best.data ? (uint8_t *)sf_voxel(&best, box.u0, v, slice)
                             : memset(no_rivals, 0, (size_t)width);
        const int outcome = (voxel == 1   ? claim_8
                             : voxel == 2 ? claim_16
                             : voxel == 4 ? claim_32
                                          : claim_64)(row);
        place->gained |= outcome & WON;
        if (outcome & MET)
            paint_over(merger, row, place);
    }
    pthread_mutex_unlock(lock);
    arena->top = mark;
}

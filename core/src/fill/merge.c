#include "fill/merge.h"

#include "base/status.h"
#include "base/volume.h"
#include "record/refresh.h"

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

/* One byte a voxel, slice by slice across `axis`. Pages that no job reaches are never touched. */
static slicefill_volume ranks_like(const slicefill_volume *output, int axis) {
    slicefill_volume ranks = *output;
    const int order[3] = {sf_u_axis(axis), sf_v_axis(axis), axis};
    int64_t count = 1;
    for (int i = 0; i < 3; i++) {
        ranks.stride[order[i]] = count;
        count *= ranks.size[order[i]];
    }
    ranks.type = SLICEFILL_UINT8;
    ranks.data = calloc((size_t)count + (size_t)(count / ranks.size[order[0]]), 1);
    return ranks;
}

/* Reading a fresh page before writing it would cost two page faults, of which the second interrupts
 * every thread. So a row is first written, which a flag for each, after the ranks, records. */
static void touch_ranks(const sf_merger *merger, const slicefill_volume *best, int v, int slice) {
    uint8_t *flags = (uint8_t *)best->data + best->size[0] * best->size[1] * best->size[2];
    uint8_t *is_touched = flags + slice * best->size[1] + v;
    if (merger->lock_count > 1 && !*is_touched) {
        memset(sf_voxel(best, 0, v, slice), 0, (size_t)best->size[0]);
        *is_touched = true;
    }
}

slicefill_status sf_merger_begin(sf_merger *merger, sf_team team, const slicefill_plan *plan,
                                 const slicefill_volume *image, const slicefill_volume *output,
                                 const slicefill_options *options, slicefill_error *error) {
    *merger = (sf_merger){.output = *output,
                          .image = image,
                          .options = options,
                          .refill = plan->refill,
                          .lock_count = SF_MERGE_LOCKS};
    bool several_labels = false;
    for (size_t i = 0; i < plan->gap_count; i++) {
        several_labels |= plan->gaps[i].label != plan->gaps[0].label;
        /* A label drawn across several axes is merged across z, whichever its gaps lie across. */
        if (plan->gaps[i].axis != plan->gaps[0].axis || plan->places[i].label->stack_count > 1)
            merger->lock_count = 1;
    }
    if (several_labels) {
        merger->ranks = ranks_like(output, plan->gaps[0].axis);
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
 * wins. Areas count from 16 to 65,536 pixels, which is what a rank's 8 bits leave room for. Any
 * label outranks one that may be painted over. */
static standing standing_of(const slicefill_options *options, const sf_gap_place *place) {
    const float halvings = sf_clampf(16 - log2f(0.5f * (float)(sf_gap_area(place) + 1)), 0, 12);
    const standing own = {1.37f + roundf(15.75f * halvings), 63};
    if (!options->over_count)
        return own;
    const bool yields = may_paint_over(options, place->label->label->value);
    return (standing){own.base / 2 + (yields ? 0.5f : 128), own.range / 2};
}

/* 0 outside the structure. */
static SF_VECTORISED(void, rank_scores,
                     (const float *restrict scores, size_t count, standing own,
                      uint8_t *restrict ranks),
                     (scores, count, own, ranks)) {
    const float half_way = 2; /* the depth that earns half of the range */
    for (size_t i = 0; i < count; i++) {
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
    char *label;   /* one voxel of it */
} claim;

/* A claim's outcome, in any of its bytes: it won a voxel; it met another label's drawn voxels. */
enum { WON = 1, MET = 2, LANES = 16 };
static const uint64_t EVERY_BYTE = 0x0101010101010101;

/* Whole vectors, of which the last may overlap the one before: a second claim changes nothing. */
#define CLAIM_LOOP(lanes)                                                                          \
    for (int next = 0; next < row.count; next += (lanes)) {                                        \
        const size_t first = (size_t)sf_min(next, row.count - (lanes));                            \
        SF_EACH_LANE (lane, lanes) {                                                               \
            const voxel held = voxels[first + lane];                                               \
            const uint8_t rank = ranks[first + lane], rival = best[first + lane];                  \
            const uint8_t beats =                                                                  \
                (rival > 0) & ((rank > rival) | ((rank == rival) & (label < held)));               \
            const uint8_t wins = (rank > 0) & ((held == 0) | beats);                               \
            const uint8_t meets = (rank > 0) & (rival == 0) & (held != 0) & (held != label);       \
            outcomes[lane] |= wins * WON | meets * MET;                                            \
            voxels[first + lane] = wins ? label : held;                                            \
            best[first + lane] = wins ? rank : rival;                                              \
        }                                                                                          \
    }

#define DEFINE_CLAIM(name, type)                                                                   \
    static SF_VECTORISED(uint64_t, name, (claim row), (row)) {                                     \
        typedef type voxel;                                                                        \
        const uint8_t *restrict ranks = row.ranks;                                                 \
        uint8_t *restrict best = row.best, outcomes[LANES] = {0};                                  \
        voxel *restrict voxels = (voxel *)row.voxels, label;                                       \
        memcpy(&label, row.label, sizeof label);                                                   \
        if (row.count < LANES)                                                                     \
            CLAIM_LOOP(1)                                                                          \
        else                                                                                       \
            CLAIM_LOOP(LANES)                                                                      \
        uint64_t halves[2];                                                                        \
        memcpy(halves, outcomes, sizeof halves);                                                   \
        return halves[0] | halves[1];                                                              \
    }
DEFINE_CLAIM(claim_8, uint8_t)
DEFINE_CLAIM(claim_16, uint16_t)
DEFINE_CLAIM(claim_32, uint32_t)
DEFINE_CLAIM(claim_64, uint64_t)

static void paint_over(const sf_merger *merger, claim row, sf_gap_place *place) {
    const int64_t label = place->label->label->value;
    for (int i = 0; i < row.count; i++) {
        char *voxel = row.voxels + (size_t)i * slicefill_type_size(merger->output.type);
        int64_t held = 0;
        if (!row.ranks[i] || row.best[i] ||
            !slicefill_label_read(voxel, merger->output.type, &held) || held == label)
            continue;
        if (may_paint_over(merger->options, held)) {
            place->gained = true;
            sf_label_write(voxel, merger->output.type, 0, 1, label);
            row.best[i] = row.ranks[i];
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

static void claim_gapless(const sf_merger *merger, claim row, size_t voxel, sf_gap_place *place) {
    const uint64_t outcome = (voxel == 1   ? claim_8
                              : voxel == 2 ? claim_16
                              : voxel == 4 ? claim_32
                                           : claim_64)(row);
    place->gained |= (outcome & WON * EVERY_BYTE) != 0;
    if (outcome & MET * EVERY_BYTE)
        paint_over(merger, row, place);
}

/* Leaves out the ends that claim nothing, but keeps a whole vector. False if nothing is claimed. */
static bool trim(const uint8_t *ranks, int *first, int *end) {
    static const uint8_t zeros[8];
    const int width = *end, word = sizeof zeros;
    if (!ranks[0] && !memcmp(ranks, ranks + 1, (size_t)width - 1))
        return false;
    while (*first + word + LANES <= width && !memcmp(ranks + *first, zeros, sizeof zeros))
        *first += word;
    while (*end - word - LANES >= *first && !memcmp(ranks + *end - word, zeros, sizeof zeros))
        *end -= word;
    return true;
}

/* A row of a volume as gapless voxels: where it is, or else copied to `spare`. */
static char *take_row(char *first, int64_t stride, size_t voxel, int count, char *spare) {
    if (stride == (int64_t)voxel)
        return first;
    sf_voxels_copy(spare, (int64_t)voxel, first, stride, voxel, count);
    return spare;
}

static void return_row(char *first, int64_t stride, size_t voxel, int count, const char *taken) {
    if (taken != first)
        sf_voxels_copy(first, stride, taken, (int64_t)voxel, voxel, count);
}

void sf_merge(sf_merger *merger, sf_arena *arena, sf_gap_place *place, int axis, int slice,
              sf_field scores) {
    const slicefill_volume output = sf_volume_across(&merger->output, axis);
    const slicefill_volume best = sf_volume_across(&merger->ranks, axis);
    const sf_box box =
        sf_box_intersection(scores.box, (sf_box){0, 0, (int)output.size[0], (int)output.size[1]});
    const int width = sf_box_width(box);
    const size_t voxel = slicefill_type_size(output.type);
    const sf_arena_mark mark = arena->top;
    uint8_t *ranks = SF_NEW(arena, uint8_t, sf_box_area(scores.box));
    float *intensities = SF_NEW(arena, float, (size_t)width);
    rank_scores(scores.values, sf_box_area(scores.box), standing_of(merger->options, place), ranks);
    for (int v = box.v0; v < box.v1 && merger->options->intensity_range; v++)
        limit_to_range(merger, axis, box.u0, v, slice, width, intensities,
                       ranks + sf_box_index(scores.box, box.u0, v));
    const sf_entry *earlier = sf_refill_entry(merger->refill, place->label->label->value);
    if (earlier && earlier->axis == axis)
        sf_refresh_withhold(arena, earlier, slice, box, scores.box, ranks);
    char *spare_voxels = sf_arena_alloc(arena, (size_t)width, voxel);
    char *spare_best = SF_NEW(arena, char, (size_t)width), *label = SF_NEW(arena, char, voxel);
    sf_label_write(label, output.type, 0, 1, place->label->label->value);

    pthread_mutex_t *lock = sf_merger_lock(merger, slice);
    pthread_mutex_lock(lock);
    for (int v = box.v0; v < box.v1; v++) {
        const uint8_t *own = ranks + sf_box_index(scores.box, box.u0, v);
        int first = 0, end = width;
        if (!trim(own, &first, &end))
            continue;
        const int count = end - first;
        char *voxels = sf_voxel(&output, box.u0 + first, v, slice);
        char *rivals = best.data ? sf_voxel(&best, box.u0 + first, v, slice) : NULL;
        if (rivals)
            touch_ranks(merger, &best, v, slice);
        const claim row = {own + first, count,
                           take_row(voxels, output.stride[0], voxel, count, spare_voxels),
                           rivals ? (void *)take_row(rivals, best.stride[0], 1, count, spare_best)
                                  : memset(spare_best, 0, (size_t)count),
                           label};
        claim_gapless(merger, row, voxel, place);
        return_row(voxels, output.stride[0], voxel, count, row.voxels);
        if (rivals)
            return_row(rivals, best.stride[0], 1, count, (const char *)row.best);
    }
    pthread_mutex_unlock(lock);
    arena->top = mark;
}

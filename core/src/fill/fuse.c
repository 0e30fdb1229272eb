/* Each axis is filled by the method as usual. Every filled slice becomes a distance map, which is
 * bent to agree with the lines where the other axes' planes cut it. The maps are then averaged,
 * each weighted by how near its own drawn slices are, and by how well its axis foretold those
 * lines. */
#include "fill/fuse.h"

#include "base/status.h"
#include "base/volume.h"
#include "fill/doubt.h"
#include "shapes/distance.h"

#include <stdlib.h>

enum { MARGIN = 6 }; /* voxels by which a fill may bulge past everything drawn */

/* Pixels. A map that misses a thin wall by far must not outweigh one that has it. */
static const float MOST_DISTANCE = 3;

/* A filled slice, where the other axes' planes cut it. */
typedef struct {
    int wrong, filled_or_drawn; /* voxels */
} agreement;

typedef struct {
    const sf_run_inputs *inputs;
    const sf_label_plan *label;
    sf_merger *merger;
    int low[3];            /* the corner of `sums` in the volume */
    slicefill_volume sums; /* of weighted signed distances, in mm, from the axis being filled */
    float *totals;         /* of those of all axes, laid out as `sums` */
    agreement *agreements; /* by slice of `sums`, across the axis being filled */
    uint8_t *drawn;        /* the label's own voxels, laid out as `sums` */
    float *weights[3];     /* by slice of `sums`: 0 outside gaps, negative on a drawn plane */
    size_t first_gap;      /* of the axis being filled */
} fusion_state;

static sf_box plane_box(const fusion_state *fusion, int axis) {
    const int u = sf_u_axis(axis), v = sf_v_axis(axis);
    return sf_box_move((sf_box){0, 0, (int)fusion->sums.size[u], (int)fusion->sums.size[v]},
                       fusion->low[u], fusion->low[v]);
}

static size_t voxel_index(const fusion_state *fusion, int axis, int u, int v, int slice) {
    int at[3];
    at[sf_u_axis(axis)] = u;
    at[sf_v_axis(axis)] = v;
    at[axis] = slice;
    const char *sum = sf_voxel(&fusion->sums, at[0] - fusion->low[0], at[1] - fusion->low[1],
                               at[2] - fusion->low[2]);
    return (size_t)(sum - (const char *)fusion->sums.data) / sizeof(float);
}

typedef struct {
    sf_merger *merger;
    const sf_gap_place *place;
    sf_mask *masks; /* by hidden slice */
} collection;

static void collect(const sf_job *job, int slice, sf_field scores) {
    const collection *to = job->destination;
    sf_doubt_add(to->merger, to->place, job, slice, scores);
    sf_mask mask = to->masks[slice - job->low.slice - 1];
    sf_box box = sf_box_intersection(mask.box, scores.box);
    for (int v = box.v0; v < box.v1; v++)
        for (int u = box.u0; u < box.u1; u++)
            mask.pixels[sf_box_index(mask.box, u, v)] |=
                scores.values[sf_box_index(scores.box, u, v)] < 0;
}

/* A hidden slice's distance map, seen as the lines that one other axis's planes may lie on. */
typedef struct {
    float *values;
    const uint8_t *drawn;
    int line_count, length;
    size_t line_step, step;             /* in `values` */
    size_t drawn_line_step, drawn_step; /* in `drawn` */
    float line_pixel, pixel;
    const float *weights;
} line_view;

/* The least change that puts the line on the right side, and no further from the contour than the
 * nearest place where the line itself meets it. */
static void measure_misfit(const line_view *lines, int line, float *misfit) {
    const uint8_t *drawn = lines->drawn + (size_t)line * lines->drawn_line_step;
    const float *values = lines->values + (size_t)line * lines->line_step;
    for (int start = 0, end = 0; start < lines->length; start = end) {
        const bool inside = drawn[(size_t)start * lines->drawn_step];
        while (end < lines->length && drawn[(size_t)end * lines->drawn_step] == inside)
            end++;
        for (int i = start; i < end; i++) {
            float behind = start || inside ? (float)(i - start) : SF_FAR;
            float ahead = end < lines->length || inside ? (float)(end - 1 - i) : SF_FAR;
            float farthest = (sf_minf(behind, ahead) + 0.5f) * lines->pixel;
            float value = values[(size_t)i * lines->step], sign = inside ? -1 : 1;
            misfit[i] = sign * sf_clampf(sign * value, 0.5f, farthest) - value;
        }
    }
}

/* Each plane's misfit fades out at the next plane, or at `reach` pixels. */
static void bend_to_planes(sf_arena *arena, const line_view *lines, float reach) {
    const size_t length = (size_t)lines->length;
    float *misfits = SF_NEW(arena, float, length *(size_t)lines->line_count);
    for (int line = 0; line < lines->line_count; line++)
        if (lines->weights[line] < 0)
            measure_misfit(lines, line, misfits + (size_t)line * length);
    for (int line = 0; line < lines->line_count; line++)
        for (int direction = -1; lines->weights[line] < 0 && direction < 2; direction += 2) {
            float span = reach / lines->line_pixel;
            int end = line + direction;
            while (end >= 0 && end < lines->line_count && lines->weights[end] >= 0)
                end += direction;
            if (end >= 0 && end < lines->line_count)
                span = sf_minf(span, (float)abs(end - line));
            for (int other = line + (direction > 0); other != end; other += direction) {
                float share = 1 - (float)abs(other - line) / span;
                for (size_t i = 0; share > 0 && i < length; i++)
                    lines->values[(size_t)other * lines->line_step + i * lines->step] +=
                        share * misfits[(size_t)line * length + i];
            }
        }
}

static agreement check_against_planes(const fusion_state *fusion, int axis, int slice,
                                      sf_mask mask) {
    const int u_axis = sf_u_axis(axis), v_axis = sf_v_axis(axis);
    agreement found = {0};
    for (int v = mask.box.v0; v < mask.box.v1; v++)
        for (int u = mask.box.u0; u < mask.box.u1; u++) {
            if (fusion->weights[v_axis][v - mask.box.v0] >= 0 &&
                fusion->weights[u_axis][u - mask.box.u0] >= 0)
                continue;
            const bool is_drawn = fusion->drawn[voxel_index(fusion, axis, u, v, slice)];
            const bool is_filled = mask.pixels[sf_box_index(mask.box, u, v)];
            found.wrong += is_drawn != is_filled;
            found.filled_or_drawn += is_drawn || is_filled;
        }
    return found;
}

static void add_slice(const fusion_state *fusion, const sf_job *job, int slice, sf_mask mask) {
    const int axis = job->gap.axis, u_axis = sf_u_axis(axis), v_axis = sf_v_axis(axis);
    const sf_box box = mask.box;
    const int width = sf_box_width(box), height = sf_box_height(box);
    const float gap = sf_job_length(job);
    fusion->agreements[slice - fusion->low[axis]] = check_against_planes(fusion, axis, slice, mask);
    sf_field map = sf_outline_distance(job->scratch, mask, box, job->pixel);
    for (size_t i = 0; i < sf_box_area(box); i++)
        map.values[i] = sf_clampf(map.values[i], -gap, gap);

    const size_t corner = voxel_index(fusion, axis, box.u0, box.v0, slice);
    const size_t u_step = (size_t)fusion->sums.stride[u_axis] / sizeof(float);
    const size_t v_step = (size_t)fusion->sums.stride[v_axis] / sizeof(float);
    /* Both directions bend a copy of their own, so that neither comes first. */
    sf_field other = sf_field_create(job->scratch, box);
    float *original = SF_NEW(job->scratch, float, sf_box_area(box));
    for (size_t i = 0; i < sf_box_area(box); i++)
        original[i] = other.values[i] = map.values[i];
    const uint8_t *drawn = fusion->drawn + corner;
    bend_to_planes(job->scratch,
                   &(line_view){map.values, drawn, height, width, (size_t)width, 1, v_step, u_step,
                                job->pixel[1], job->pixel[0], fusion->weights[v_axis]},
                   gap);
    bend_to_planes(job->scratch,
                   &(line_view){other.values, drawn, width, height, 1, (size_t)width, u_step,
                                v_step, job->pixel[0], job->pixel[1], fusion->weights[u_axis]},
                   gap);

    const double *spacing = fusion->inputs->plan->spacing;
    const float weight = fusion->weights[axis][slice - fusion->low[axis]] *
                         (float)fmin(spacing[u_axis], spacing[v_axis]);
    float *sums = (float *)fusion->sums.data + corner;
    for (size_t v = 0, i = 0; v < (size_t)height; v++)
        for (size_t u = 0; u < (size_t)width; u++, i++) {
            float a = map.values[i] - original[i], b = other.values[i] - original[i];
            float bend = sf_maxf(sf_maxf(a, b), 0) + sf_minf(sf_minf(a, b), 0);
            sums[u * u_step + v * v_step] +=
                weight * sf_clampf(original[i] + bend, -MOST_DISTANCE, MOST_DISTANCE);
        }
}

static slicefill_status fill_gap(void *shared, size_t index, sf_worker *worker) {
    const fusion_state *fusion = shared;
    const size_t gap = fusion->first_gap + index;
    if (fusion->inputs->plan->gaps[gap].verdict != SLICEFILL_GAP_FILL)
        return SLICEFILL_OK;
    sf_job job = sf_job_create(fusion->inputs, gap, worker);
    const int hidden = job.high.slice - job.low.slice - 1;
    sf_mask *masks = SF_NEW(job.scratch, sf_mask, (size_t)hidden);
    for (int i = 0; i < hidden; i++)
        masks[i] = sf_mask_create(job.scratch, plane_box(fusion, job.gap.axis));
    job.emit = collect;
    job.destination = &(collection){fusion->merger, &fusion->inputs->plan->places[gap], masks};
    SF_TRY(fusion->inputs->method->fill(&job));
    for (int i = 0; i < hidden; i++) {
        sf_arena_mark mark = job.scratch->top;
        add_slice(fusion, &job, job.low.slice + 1 + i, masks[i]);
        job.scratch->top = mark;
    }
    return SLICEFILL_OK;
}

static slicefill_status merge_slices(void *shared, size_t index, sf_worker *worker) {
    (void)index;
    const fusion_state *fusion = shared;
    const sf_label_plan *label = fusion->label;
    slicefill_plan *plan = fusion->inputs->plan;
    const float unit = (float)fmin(plan->spacing[0], fmin(plan->spacing[1], plan->spacing[2]));
    const float *sums = fusion->totals;
    /* The gap with the largest contours stands for the label. */
    sf_gap_place *largest = &plan->places[label->first_gap];
    for (sf_gap_place *place = largest; place < plan->places + label->first_gap + label->gap_count;
         place++)
        largest = sf_gap_area(place) > sf_gap_area(largest) ? place : largest;
    sf_field scores = sf_field_create(&worker->scratch, plane_box(fusion, 2));
    for (int z = 0; z < fusion->sums.size[2]; z++) {
        for (int y = 0, i = 0; y < fusion->sums.size[1]; y++)
            for (int x = 0; x < fusion->sums.size[0]; x++, i++, sums++) {
                float wx = fusion->weights[0][x], wy = fusion->weights[1][y];
                float wz = fusion->weights[2][z];
                bool open = wx >= 0 && wy >= 0 && wz >= 0 && wx + wy + wz > 0;
                scores.values[i] = open ? *sums / ((wx + wy + wz) * unit) + 1e-3f : 1;
            }
        sf_merge(fusion->merger, &worker->scratch, largest, 2, fusion->low[2] + z, scores);
    }
    return SLICEFILL_OK;
}

static void weigh_slices(fusion_state *fusion) {
    const sf_label_plan *label = fusion->label;
    const slicefill_plan *plan = fusion->inputs->plan;
    for (const sf_stack *stack = label->stacks; stack < label->stacks + label->stack_count; stack++)
        for (int i = 0; i < stack->count; i++) {
            int slice = stack->slices[i] - fusion->low[stack->axis];
            fusion->weights[stack->axis][slice] = -1;
        }
    for (size_t i = 0; i < label->gap_count; i++) {
        const slicefill_gap *gap = &plan->gaps[label->first_gap + i];
        const double spacing = plan->spacing[gap->axis];
        /* An interpolation's error grows with the product of the distances to its two ends. */
        for (int slice = gap->low + 1; slice < gap->high; slice++)
            if (gap->verdict == SLICEFILL_GAP_FILL)
                fusion->weights[gap->axis][slice - fusion->low[gap->axis]] =
                    (float)(1 / (spacing * spacing * (slice - gap->low) * (gap->high - slice)));
    }
}

/* Where the other axes' planes check an axis, its weight becomes the inverse square of its share of
 * errors there. */
static void add_axis(fusion_state *fusion, int axis) {
    const double prior = 10; /* voxels, a fifth of them wrong, so that a few say little */
    double wrong = prior / 5, checked = 0, spread = 0;
    float *weights = fusion->weights[axis];
    const int64_t *size = fusion->sums.size;
    for (int slice = 0; slice < size[axis]; slice++)
        if (weights[slice] > 0) {
            wrong += fusion->agreements[slice].wrong;
            checked += fusion->agreements[slice].filled_or_drawn;
            spread += (double)fusion->agreements[slice].filled_or_drawn / weights[slice];
        }
    const double share = wrong / (checked + prior);
    const float trust = (float)((checked > 0 ? spread / checked : 1) / (share * share));
    for (int slice = 0; slice < size[axis]; slice++)
        weights[slice] *= weights[slice] > 0 ? trust : 1;
    float *sums = fusion->sums.data;
    for (int64_t i = 0; i < size[0] * size[1] * size[2]; i++) {
        fusion->totals[i] += trust * sums[i];
        sums[i] = 0;
    }
}

static slicefill_status fuse(sf_team team, fusion_state *fusion, slicefill_error *error) {
    const sf_label_plan *label = fusion->label;
    const sf_label_runs *runs = label->label;
    for (const sf_run *run = runs->runs; run < runs->runs + runs->count; run++)
        sf_label_write(fusion->drawn + voxel_index(fusion, 2, run->at[0], run->at[1], run->at[2]),
                       SLICEFILL_UINT8, fusion->sums.stride[runs->along] / (int64_t)sizeof(float),
                       run->length, 1);
    weigh_slices(fusion);
    /* One axis at a time: its gaps share no voxel, and the sums are always added in one order. */
    fusion->first_gap = label->first_gap;
    for (int i = 0; i < label->stack_count; i++) {
        const size_t count = (size_t)label->stacks[i].gap_count;
        SF_TRY(sf_parallel_for(team, count, fill_gap, fusion, error));
        add_axis(fusion, label->stacks[i].axis);
        fusion->first_gap += count;
    }
    return sf_parallel_for(team, 1, merge_slices, fusion, error);
}

slicefill_status sf_fuse_label(sf_team team, const sf_run_inputs *inputs,
                               const sf_label_plan *label, sf_merger *merger,
                               slicefill_error *error) {
    fusion_state fusion = {.inputs = inputs, .label = label, .merger = merger};
    sf_extent extent = label->extent;
    for (const sf_stack *stack = label->stacks; stack < label->stacks + label->stack_count;
         stack++) {
        /* A cleared slice may lie outside what is drawn. */
        extent.low[stack->axis] = sf_min(extent.low[stack->axis], stack->slices[0]);
        extent.high[stack->axis] =
            sf_max(extent.high[stack->axis], stack->slices[stack->count - 1] + 1);
    }
    int size[3];
    for (int axis = 0; axis < 3; axis++) {
        fusion.low[axis] = sf_max(extent.low[axis] - MARGIN, 0);
        size[axis] =
            sf_min(extent.high[axis] + MARGIN, (int)inputs->plan->size[axis]) - fusion.low[axis];
    }
    const size_t count = (size_t)size[0] * (size_t)size[1] * (size_t)size[2];
    const size_t slices = (size_t)size[0] + (size_t)size[1] + (size_t)size[2];
    float *sums = calloc(2 * count + slices, sizeof(float));
    fusion.agreements = calloc(slices, sizeof(agreement));
    fusion.drawn = calloc(count, 1);
    slicefill_status status = SF_NO_MEMORY(error);
    if (sums && fusion.agreements && fusion.drawn) {
        fusion.sums = slicefill_volume_dense(sums, SLICEFILL_FLOAT32, size[0], size[1], size[2]);
        fusion.totals = sums + count;
        fusion.weights[0] = fusion.totals + count;
        fusion.weights[1] = fusion.weights[0] + size[0];
        fusion.weights[2] = fusion.weights[1] + size[1];
        status = fuse(team, &fusion, error);
    }
    free(sums);
    free(fusion.agreements);
    free(fusion.drawn);
    return status;
}

#include "methods/morph.h"

#include "shapes/distance.h"

#include <stdlib.h>
#include <string.h>

/* Chosen on the training split. */
static const float END_BEND = 1.3f;   /* 1 would be a parabola; tips are blunter */
static const float FADE_SHARE = 0.7f; /* of the gap, across which an unmatched region lasts */
static const float GROWTH = 0.0917f;  /* pixels; keeps a line half-way between two rows */
static const float WALL_LENGTH = 30;  /* least area of a wall, in squares of its half width */
enum { SHORTEST_PEN_LINE = 24 };      /* pixels */

static bool shrinks_from(const sf_contour *outer, const sf_contour *edge) {
    return outer && 10 * edge->area < 7 * outer->area;
}

/* `edge` is another structure, drawn between two slices of the first. */
static bool comes_back(const sf_contour *outer, const sf_contour *edge, const sf_contour *far) {
    return outer && sf_mask_overlap(outer->mask, far->mask) &&
           !sf_mask_overlap(outer->mask, edge->mask);
}

sf_gap_shapes sf_gap_shapes_create(const sf_job *job, const int margin[2]) {
    const float gap = sf_job_length(job);
    const bool ends = job->is_change || shrinks_from(job->before, &job->low) ||
                      shrinks_from(job->after, &job->high) ||
                      comes_back(job->before, &job->low, &job->high) ||
                      comes_back(job->after, &job->high, &job->low);
    sf_gap_shapes shapes = {
        .job = job,
        .matching = sf_match(job->scratch, job->low.mask, job->high.mask, job->pixel, gap, !ends)};
    const sf_box box =
        sf_box_grow(sf_box_union(job->low.mask.box, job->high.mask.box), margin[0], margin[1]);
    const sf_contour *outer[2] = {job->before, job->after};
    for (int side = 0; side < 2; side++)
        if (outer[side])
            shapes.outer[side] =
                sf_outline_distance(job->scratch, outer[side]->mask,
                                    sf_box_union(box, outer[side]->mask.box), job->pixel);
    return shapes;
}

/* From the low centre to the high one, as far as that makes them overlap better. A shape that only
 * grows on one side moves its centre too, and is better left where it is. */
static void align(const sf_group *group, sf_mask low, sf_mask high, int shift[2]) {
    const sf_region *a = &group->sides[0], *b = &group->sides[1];
    double between[2];
    for (int i = 0; i < 2; i++)
        between[i] = ((double)b->sum[i] * (double)a->area - (double)a->sum[i] * (double)b->area) /
                     ((double)a->area * (double)b->area);
    const double smaller = (double)(a->area < b->area ? a->area : b->area);
    const double apart = (double)sf_mask_overlap(low, high);
    low.box = sf_box_move(low.box, (int)lround(between[0]), (int)lround(between[1]));
    const double gain = ((double)sf_mask_overlap(low, high) - apart) / smaller;
    const double share = apart ? fmin(fmax(0.4 + 8 * gain, 0), 1) : 1;
    for (int i = 0; i < 2; i++)
        shift[i] = (int)lround(share * between[i]);
}

/* A copy of `field` on `box`, read `du`, `dv` further on. Its edge values repeat beyond it. */
static sf_field window(sf_arena *arena, sf_field field, sf_box box, int du, int dv) {
    sf_field copy = sf_field_create(arena, box);
    const sf_box from = field.box, wanted = sf_box_move(box, du, dv);
    for (int v = 0; v < sf_box_height(box); v++) {
        const float *row =
            field.values +
            sf_box_index(from, from.u0, sf_clamp(wanted.v0 + v, from.v0, from.v1 - 1));
        float *to = copy.values + sf_box_index(box, box.u0, box.v0 + v);
        if (wanted.u0 >= from.u0 && wanted.u1 <= from.u1)
            memcpy(to, row + (wanted.u0 - from.u0), (size_t)sf_box_width(box) * sizeof *to);
        else
            for (int u = 0; u < sf_box_width(box); u++)
                to[u] = row[sf_clamp(wanted.u0 + u, from.u0, from.u1 - 1) - from.u0];
    }
    return copy;
}

/* Turns `outer`, a map `ratio` gaps beyond `near`, into the slope at `near` towards `far`: the
 * weighted harmonic mean of the two secants, which keeps the cubic monotone (Fritsch and Butland
 * 1984). */
static SF_VECTORISED(void, inner_slope,
                     (float *restrict outer, const float *restrict near, const float *restrict far,
                      float ratio, size_t count),
                     (outer, near, far, ratio, count)) {
    const float weight_behind = 2 + ratio, weight_ahead = 1 + 2 * ratio;
    for (size_t i = 0; i < count; i++) {
        float behind = (near[i] - outer[i]) / ratio, ahead = far[i] - near[i];
        float mean = (weight_behind + weight_ahead) * behind * ahead /
                     (weight_behind * ahead + weight_ahead * behind);
        outer[i] = behind * ahead > 0 ? mean : 0;
    }
}

/* With nothing beyond `near`, the slope that makes the curve a parabola, kept monotone. */
static SF_VECTORISED(void, end_slope,
                     (float *restrict slope, const float *restrict near, const float *restrict far,
                      const float *restrict far_slope, float bend, size_t count),
                     (slope, near, far, far_slope, bend, count)) {
    for (size_t i = 0; i < count; i++) {
        float ahead = far[i] - near[i];
        float wanted = ahead + (far_slope ? bend * (ahead + far_slope[i]) : 0);
        slope[i] = sf_clampf(wanted, sf_minf(0, 3 * ahead), sf_maxf(0, 3 * ahead));
    }
}

/* Both slopes point into the gap. */
static void find_slopes(const sf_gap_shapes *shapes, sf_morph *morph) {
    const sf_job *job = shapes->job;
    const sf_box box = morph->ends[0].box;
    const sf_contour *outer[2] = {job->before, job->after};
    for (int side = 0; side < 2; side++) {
        if (!outer[side])
            continue;
        const float ratio = sf_job_outer_distance(job, side);
        int move[2]; /* as if the group had kept its course */
        for (int i = 0; i < 2; i++)
            move[i] = side * morph->shift[i] +
                      (side ? 1 : -1) * (int)lroundf(ratio * (float)morph->shift[i]);
        morph->slopes[side] = window(job->scratch, shapes->outer[side], box, move[0], move[1]);
        inner_slope(morph->slopes[side].values, morph->ends[side].values, morph->ends[!side].values,
                    ratio, sf_box_area(box));
    }
    for (int side = 0; side < 2; side++) {
        if (outer[side])
            continue;
        morph->slopes[side] = sf_field_create(job->scratch, box);
        end_slope(morph->slopes[side].values, morph->ends[side].values, morph->ends[!side].values,
                  outer[!side] ? morph->slopes[!side].values : NULL, END_BEND, sf_box_area(box));
    }
}

/* Half the width of a shape that is far longer than it is thick; 0 for any other. */
static SF_VECTORISED(float, wall_half_width,
                     (const sf_job *job, sf_field field, float depth, int64_t area),
                     (job, field, depth, area)) {
    const float size = (float)area * job->pixel[0] * job->pixel[1];
    if (size < WALL_LENGTH * depth * depth)
        return 0;
    int64_t total = 0; /* in 1/64 pixel: an integer sum is the same in any order */
    for (size_t i = 0; i < sf_box_area(field.box); i++)
        total += (int)(sf_maxf(-field.values[i], 0) * 64);
    return sf_minf(2 * (float)total / 64 / (float)area, depth);
}

sf_morph sf_morph_create(const sf_gap_shapes *shapes, int index, const int margin[2]) {
    const sf_job *job = shapes->job;
    const sf_group *group = &shapes->matching.groups[index];
    sf_morph morph = {.only_side = !group->sides[0].area ? 1 : !group->sides[1].area ? 0 : -1};
    sf_mask masks[2];
    for (int side = 0; side < 2; side++)
        masks[side] = sf_group_mask(job->scratch, &shapes->matching, index, side);
    if (morph.only_side < 0) {
        align(group, masks[0], masks[1], morph.shift);
        masks[1].box = sf_box_move(masks[1].box, -morph.shift[0], -morph.shift[1]);
    }
    const sf_box box = sf_box_grow(sf_box_union(masks[0].box, masks[1].box), margin[0], margin[1]);
    for (int side = 0; side < 2; side++)
        if (group->sides[side].area)
            morph.ends[side] = sf_outline_distance(job->scratch, masks[side], box, job->pixel);
    if (morph.only_side >= 0) {
        morph.depth = sf_field_depth(morph.ends[morph.only_side]);
        return morph;
    }
    find_slopes(shapes, &morph);
    const double shared = (double)sf_mask_overlap(masks[0], masks[1]);
    morph.rigid = 2 * shared == (double)(group->sides[0].area + group->sides[1].area);
    const float depths[2] = {sf_field_depth(morph.ends[0]), sf_field_depth(morph.ends[1])};
    for (int side = 0; side < 2; side++)
        morph.half_width[side] =
            wall_half_width(job, morph.ends[side], depths[side], group->sides[side].area);
    const double smaller = fmin((double)group->sides[0].area, (double)group->sides[1].area);
    morph.pen_line = smaller >= SHORTEST_PEN_LINE;
    for (int side = 0; side < 2; side++)
        morph.pen_line &= morph.half_width[side] > 0 && depths[side] < 1;
    if (shared >= 0.4 * smaller && !morph.pen_line) /* the walls stay, and blending is better */
        morph.half_width[0] = morph.half_width[1] = 0;
    for (int side = 0; side < 2 && !shared; side++) /* a ring closes onto what lies within it */
        if (!morph.half_width[side] && morph.half_width[!side])
            morph.half_width[side] = depths[side];
    return morph;
}

/* Hermite's cubic, with `t` and `s` the shares of the gap from its low and its high end. */
static SF_VECTORISED(void, evaluate_cubic,
                     (const sf_morph *morph, float t, float s, float offset, size_t count,
                      float *restrict scores),
                     (morph, t, s, offset, count, scores)) {
    const float *restrict low = morph->ends[0].values, *restrict high = morph->ends[1].values;
    const float *restrict from_low = morph->slopes[0].values;
    const float *restrict from_high = morph->slopes[1].values;
    const float low_weight = s * s * (1 + 2 * t), high_weight = t * t * (1 + 2 * s);
    const float low_slope_weight = s * s * t, high_slope_weight = t * t * s;
    for (size_t i = 0; i < count; i++)
        scores[i] = (low_weight * low[i] + low_slope_weight * from_low[i]) +
                    (high_weight * high[i] + high_slope_weight * from_high[i]) + offset;
}

/* Blended maps lose a thin wall that moves by more than its width. Between the two walls, where
 * their maps slope against each other, put one at the right share of the way. */
static void add_moving_wall(const sf_job *job, const sf_morph *morph, float t, float s,
                            sf_field scores) {
    const int width = sf_box_width(scores.box), height = sf_box_height(scores.box);
    const float *half = morph->half_width, half_here = s * half[0] + t * half[1];
    for (int v = 1; v + 1 < height; v++)
        for (int u = 1; u + 1 < width; u++) {
            const ptrdiff_t i = (ptrdiff_t)v * width + u;
            const float *low = morph->ends[0].values + i, *high = morph->ends[1].values + i;
            const float facing =
                (low[1] - low[-1]) * (high[1] - high[-1]) / (4 * job->pixel[0] * job->pixel[0]) +
                (low[width] - low[-width]) * (high[width] - high[-width]) /
                    (4 * job->pixel[1] * job->pixel[1]);
            const bool on_wall = sf_minf(*low, *high) < 0;
            if (facing < -0.3f || on_wall)
                scores.values[i] =
                    sf_minf(scores.values[i], fabsf(s * (*low + half[0]) - t * (*high + half[1])) -
                                                  half_here - 0.03f);
        }
}

/* Moves the scores `numerator` / `denominator` pixels along one axis. */
static SF_VECTORISED(sf_field, slide,
                     (sf_arena * arena, sf_field field, int axis, int numerator, int denominator),
                     (arena, field, axis, numerator, denominator)) {
    const int whole = (int)floor((double)numerator / denominator);
    const int rest = numerator - whole * denominator, du = axis == 0, dv = axis == 1;
    field.box = sf_box_move(field.box, du * whole, dv * whole);
    if (!rest)
        return field;
    const sf_box box = {field.box.u0 + du, field.box.v0 + dv, field.box.u1, field.box.v1};
    const float behind_share = (float)rest / (float)denominator;
    const float own_share = (float)(denominator - rest) / (float)denominator;
    sf_field moved = sf_field_create(arena, box);
    for (int v = box.v0; v < box.v1; v++) {
        const float *own = field.values + sf_box_index(field.box, box.u0, v);
        const float *behind = field.values + sf_box_index(field.box, box.u0 - du, v - dv);
        float *row = moved.values + sf_box_index(box, box.u0, v);
        for (int u = 0; u < sf_box_width(box); u++)
            row[u] = own_share * own[u] + behind_share * behind[u];
    }
    return moved;
}

/* Closes like the tip of a rounded body, part of the way across the gap. */
static sf_field fade(const sf_job *job, const sf_morph *morph, float away) {
    const float left = 1 - away / FADE_SHARE;
    const sf_field end = morph->ends[morph->only_side];
    const float erosion = morph->depth * (1 - copysignf(sqrtf(fabsf(left)), left));
    sf_field scores = sf_field_create(job->scratch, end.box);
    for (size_t i = 0; i < sf_box_area(end.box); i++)
        scores.values[i] = end.values[i] + erosion;
    return scores;
}

sf_field sf_morph_at(const sf_job *job, const sf_morph *morph, int slice) {
    const sf_share share = sf_job_share(job, slice);
    const int steps = share.steps, step = share.done;
    const float t = (float)step / (float)steps, s = (float)(steps - step) / (float)steps;
    if (morph->only_side >= 0)
        return fade(job, morph, morph->only_side ? s : t);
    sf_field scores = sf_field_create(job->scratch, morph->ends[0].box);
    evaluate_cubic(morph, t, s, -GROWTH, sf_box_area(scores.box), scores.values);
    if (morph->half_width[0] && morph->half_width[1])
        add_moving_wall(job, morph, t, s, scores);
    for (int axis = 0; axis < 2; axis++)
        scores = slide(job->scratch, scores, axis, step * morph->shift[axis], steps);
    return scores;
}

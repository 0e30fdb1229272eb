/* One shortest-path pass stands for the whole sequence of dilations. Steps come in three lengths,
 * so three first-in, first-out queues stay sorted by themselves and the pass takes linear time.
 * Lengths are whole numbers, which makes ties exact. */
#include "methods/morphology/growth.h"

#include "shapes/regions.h"

/* A step across the shorter side of a pixel has the length UNIT. */
enum { UNIT = 12, MOST_ELONGATED = 64, KINDS = 3, NEIGHBOURS = 8 };

typedef struct {
    int64_t distance;
    int pixel;
} visit;

typedef struct {
    visit *head, *tail;
    int length; /* of the steps that feed it */
} step_queue;

typedef struct {
    step_queue queues[KINDS]; /* steps along u, along v, and diagonal */
    int offsets[NEIGHBOURS];
    const uint8_t *in_lobe;
    int64_t *distances;
} wavefront;

static const int step_kinds[NEIGHBOURS] = {0, 0, 1, 1, 2, 2, 2, 2};

static wavefront front_create(sf_arena *arena, sf_mask lobes, size_t area, const float pixel[2]) {
    const int width = sf_box_width(lobes.box);
    wavefront made = {
        .offsets = {-1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1},
        .in_lobe = lobes.pixels,
        .distances = SF_NEW(arena, int64_t, sf_box_area(lobes.box))};
    const float u = sf_minf(pixel[0], MOST_ELONGATED), v = sf_minf(pixel[1], MOST_ELONGATED);
    const float lengths[KINDS] = {u, v, sqrtf(u * u + v * v)};
    for (int kind = 0; kind < KINDS; kind++) {
        visit *visits = SF_NEW(arena, visit, area); /* a pixel enters each queue once at most */
        made.queues[kind] = (step_queue){visits, visits, (int)lroundf(UNIT * lengths[kind])};
    }
    return made;
}

static void offer(wavefront *front, int pixel, int64_t from, int neighbour) {
    step_queue *queue = &front->queues[step_kinds[neighbour]];
    if (from + queue->length < front->distances[pixel]) {
        front->distances[pixel] = from + queue->length;
        *queue->tail++ = (visit){from + queue->length, pixel};
    }
}

static step_queue *nearest_queue(wavefront *front) {
    step_queue *nearest = NULL;
    for (step_queue *next = front->queues; next < front->queues + KINDS; next++)
        if (next->head < next->tail && (!nearest || next->head->distance < nearest->head->distance))
            nearest = next;
    return nearest;
}

/* Lists the lobes' pixels by rising distance, and returns their count. */
static size_t advance(wavefront *front, int *order) {
    size_t count = 0;
    for (step_queue *queue; (queue = nearest_queue(front));) {
        const visit here = *queue->head++;
        if (here.distance > front->distances[here.pixel])
            continue;
        order[count++] = here.pixel;
        for (int i = 0; i < NEIGHBOURS; i++)
            if (front->in_lobe[here.pixel + front->offsets[i]])
                offer(front, here.pixel + front->offsets[i], here.distance, i);
    }
    return count;
}

sf_growth sf_growth_find(sf_arena *arena, sf_mask core, sf_mask lobes, const float pixel[2]) {
    sf_growth growth = {lobes.box, SF_NEW(arena, int16_t, sf_box_area(lobes.box))};
    const sf_arena_mark mark = arena->top;
    const sf_regions found = sf_regions_find(arena, lobes);
    const size_t area = sf_mask_area(lobes);
    wavefront front = front_create(arena, lobes, area, pixel);
    int *lobe_of = SF_NEW(arena, int, sf_box_area(lobes.box));
    for (const sf_span *span = found.spans; span < found.spans + found.span_count; span++) {
        for (int u = span->u0; u < span->u1; u++) {
            const int at = (int)sf_box_index(lobes.box, u, span->v);
            lobe_of[at] = span->region;
            front.distances[at] = INT64_MAX;
            for (int i = 0; i < NEIGHBOURS; i++)
                if (core.pixels[at + front.offsets[i]])
                    offer(&front, at, 0, i);
        }
    }
    int *order = SF_NEW(arena, int, area);
    const size_t count = advance(&front, order);

    /* Pixels at one distance share the middle of their turns. */
    int *before = SF_ZEROED(arena, int, (size_t)found.count);
    int *after = SF_ZEROED(arena, int, (size_t)found.count);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && front.distances[order[end]] == front.distances[order[start]])
            after[lobe_of[order[end++]]]++;
        for (size_t i = start; i < end; i++) {
            const int lobe = lobe_of[order[i]];
            growth.turns[order[i]] = (int16_t)((int64_t)(before[lobe] + after[lobe]) *
                                               (SF_LAST_TURN / 2) / found.regions[lobe].area);
        }
        for (size_t i = start; i < end; i++)
            before[lobe_of[order[i]]] = after[lobe_of[order[i]]];
    }
    arena->top = mark;
    return growth;
}

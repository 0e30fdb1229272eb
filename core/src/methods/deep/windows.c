#include "methods/deep/windows.h"

#include "methods/deep/scale.h"
#include "shapes/distance.h"

#include <string.h>

enum { CELL = 4, LEAST_SIZE = 16, COARSE_MARGIN = 5 };

static sf_box cells_near(const sf_clusters *clusters, sf_box box) {
    box = sf_box_intersection(sf_box_grow(box, clusters->margin[0], clusters->margin[1]),
                              clusters->shapes.job->bounds);
    return (sf_box){box.u0 / CELL, box.v0 / CELL, (box.u1 - 1) / CELL + 1, (box.v1 - 1) / CELL + 1};
}

sf_clusters sf_clusters_find(const sf_job *job) {
    sf_arena *arena = job->scratch;
    sf_clusters found = {0};
    const float gap = sf_job_length(job);
    for (int i = 0; i < 2; i++)
        found.margin[i] = (int)ceilf(sf_clampf(2 + 0.5f * gap, 4, 9) / job->pixel[i]);
    found.shapes = sf_gap_shapes_create(job, found.margin);
    const int groups = found.shapes.matching.count;
    if (!groups)
        return found;

    const sf_box all = found.cell_box =
        cells_near(&found, sf_box_union(job->low.mask.box, job->high.mask.box));
    const sf_mask near = sf_mask_create(arena, all);
    for (int group = 0; group < groups; group++) {
        const sf_box cells = cells_near(&found, sf_group_box(&found.shapes.matching.groups[group]));
        for (int v = cells.v0; v < cells.v1; v++)
            memset(near.pixels + sf_box_index(all, cells.u0, v), 1, (size_t)sf_box_width(cells));
    }
    const sf_regions regions = sf_regions_find(arena, near);
    found.owners = memset(SF_NEW(arena, int, sf_box_area(all)), -1, sf_box_area(all) * sizeof(int));
    for (const sf_span *span = regions.spans; span < regions.spans + regions.span_count; span++)
        for (int u = span->u0; u < span->u1; u++)
            found.owners[sf_box_index(all, u, span->v)] = span->region;

    found.count = regions.count;
    found.clusters = SF_NEW(arena, sf_cluster, (size_t)found.count);
    found.next_group = SF_NEW(arena, int, (size_t)groups);
    for (int i = 0; i < found.count; i++)
        found.clusters[i] = (sf_cluster){.first_group = -1};
    for (int group = 0; group < groups; group++) {
        const sf_box box = sf_group_box(&found.shapes.matching.groups[group]);
        sf_cluster *cluster =
            &found.clusters[found.owners[sf_box_index(all, box.u0 / CELL, box.v0 / CELL)]];
        cluster->box = sf_box_union(cluster->box, box);
        found.next_group[group] = cluster->first_group;
        cluster->first_group = group;
    }
    return found;
}

sf_window sf_cluster_window(const sf_clusters *clusters, int index) {
    const sf_job *job = clusters->shapes.job;
    const sf_box box = clusters->clusters[index].box;
    sf_window window = {.scale = sf_window_scale(job, box)};
    const int extent[2] = {sf_box_width(box), sf_box_height(box)}, corner[2] = {box.u0, box.v0};
    int size[2], start[2];
    for (int i = 0; i < 2; i++) {
        const int step = window.step[i] = sf_max((int)lroundf(window.scale / job->pixel[i]), 1);
        /* Rounding the size up adds to it. */
        const int margin =
            sf_max((2 * clusters->margin[i] + 2) / 3, step > 1 ? COARSE_MARGIN * step : 0);
        const int unit = step * SF_WINDOW_MULTIPLE;
        size[i] =
            sf_max((extent[i] + 2 * margin + unit - 1) / unit * SF_WINDOW_MULTIPLE, LEAST_SIZE);
        start[i] = corner[i] - (size[i] * step - extent[i]) / 2;
    }
    window.width = size[0];
    window.height = size[1];
    window.box = (sf_box){start[0], start[1], start[0] + size[0] * window.step[0],
                          start[1] + size[1] * window.step[1]};
    return window;
}

/* Where a voxel lies between two of `count` pixels. */
static int pixel_before(int voxel, int step, int count, float *share) {
    const float position = ((float)voxel + 0.5f) / (float)step - 0.5f;
    const int before = sf_clamp((int)position, 0, count - 2);
    *share = position - (float)before;
    return before;
}

SF_VECTORISED(sf_field, sf_window_enlarge,
              (sf_arena * arena, const sf_window *window, sf_field coarse),
              (arena, window, coarse)) {
    if (window->step[0] == 1 && window->step[1] == 1)
        return (sf_field){window->box, coarse.values};
    const int width = sf_box_width(window->box);
    const sf_field wide = sf_field_create(arena, (sf_box){0, 0, width, window->height});
    for (int u = 0; u < width; u++) {
        float share;
        const float *left = coarse.values + pixel_before(u, window->step[0], window->width, &share);
        for (int v = 0; v < window->height; v++, left += window->width)
            wide.values[sf_box_index(wide.box, u, v)] = left[0] + share * (left[1] - left[0]);
    }
    const sf_field fine = sf_field_create(arena, window->box);
    for (int v = 0; v < sf_box_height(fine.box); v++) {
        float share, *to = fine.values + sf_box_index(wide.box, 0, v);
        const int top = pixel_before(v, window->step[1], window->height, &share);
        const float *above = wide.values + sf_box_index(wide.box, 0, top);
        for (int u = 0; u < width; u++)
            to[u] = above[u] + share * (above[u + width] - above[u]);
    }
    return fine;
}

void sf_cluster_keep_own(const sf_clusters *clusters, int index, sf_field scores) {
    const sf_box cells = clusters->cell_box;
    const sf_box box = sf_box_intersection(
        scores.box, (sf_box){cells.u0 * CELL, cells.v0 * CELL, cells.u1 * CELL, cells.v1 * CELL});
    for (int v = box.v0; clusters->count > 1 && v < box.v1; v++)
        for (int u = box.u0; u < box.u1; u++) {
            const int owner = clusters->owners[sf_box_index(cells, u / CELL, v / CELL)];
            if (owner >= 0 && owner != index)
                scores.values[sf_box_index(scores.box, u, v)] = SF_FAR;
        }
}

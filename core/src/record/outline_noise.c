#include "record/outline_noise.h"

#include "base/numeric.h"

#include <stdlib.h>

/* A patch is flipped pixels joined by their sides. Noise gives patches of much the same size on all
 * slices, so an edit's is one beyond USUAL_PATCH + SPREAD times the median slice's largest. */
enum { USUAL_PATCH = 3, SPREAD = 3, FEWEST_NOISY_SLICES = 2 };
enum { IS_EDITED = 1 };

/* Pixels with a side on the border, within the set and outside it. */
static sf_voxel_set border_of(sf_arena *arena, sf_voxel_set set) {
    const int64_t sides[] = {-1, 1, -SF_NEXT_ROW, SF_NEXT_ROW};
    sf_voxel_set border = sf_set_empty(set.axes[2]);
    for (int side = 0; side < 4; side++)
        border = sf_set_union(
            arena, border, sf_set_difference(arena, set, sf_set_shifted(arena, set, sides[side])));
    return border;
}

/* By region. */
static int64_t *areas_within(sf_arena *arena, sf_set_regions regions, sf_voxel_set part) {
    int64_t *areas = SF_ZEROED(arena, int64_t, regions.set.count + 1);
    for (size_t i = 0, j = 0; j < part.count; j++) {
        while (regions.set.spans[i].end < part.spans[j].end)
            i++;
        areas[regions.of_span[i]] += part.spans[j].end - part.spans[j].start;
    }
    return areas;
}

/* The largest patch that passes for noise; 0 if the contours show no sign of it. */
static float noise_limit(sf_arena *arena, sf_voxel_set before, sf_set_regions patches,
                         const int64_t *areas, sf_voxel_set deep) {
    const sf_extent extent = sf_set_extent(before);
    const int first = extent.low[before.axes[2]], end = extent.high[before.axes[2]];
    float *largest = SF_NEW(arena, float, (size_t)(end - first) + 1);
    size_t count = 0, noisy = 0;
    for (int slice = first; slice < end; slice++) {
        if (!sf_set_slice(before, slice).count || sf_set_slice(deep, slice).count)
            continue;
        const sf_voxel_set flipped = sf_set_slice(patches.set, slice);
        largest[count] = 0;
        for (size_t i = 0; i < flipped.count; i++)
            largest[count] =
                sf_maxf(largest[count], (float)areas[flipped.spans + i - patches.set.spans]);
        noisy += largest[count++] > 0;
    }
    if (noisy < FEWEST_NOISY_SLICES)
        return 0;
    qsort(largest, count, sizeof *largest, sf_compare_floats);
    return USUAL_PATCH + SPREAD * largest[(count - 1) / 2];
}

sf_voxel_set sf_edits_among_noise(sf_arena *arena, sf_voxel_set before, sf_voxel_set now) {
    const sf_voxel_set flipped = sf_set_difference(arena, before, now);
    const sf_voxel_set border = border_of(arena, before);
    const sf_voxel_set deep = sf_set_without(arena, flipped, border);
    const sf_set_regions patches = sf_set_regions_find(arena, flipped, false);
    const int64_t *patch_areas = areas_within(arena, patches, flipped);
    const float limit = noise_limit(arena, before, patches, patch_areas, deep);
    for (size_t i = 0; i < flipped.count; i++)
        patches.marks[i] = (float)patch_areas[i] > limit;

    const sf_set_regions regions =
        sf_set_regions_find(arena, sf_set_union(arena, before, now), true);
    sf_set_regions_mark(regions, deep, IS_EDITED);
    sf_set_regions_mark(regions, sf_set_regions_pick(arena, patches, IS_EDITED, 0), IS_EDITED);
    /* A margin, or a small region erased, moves most of a border; noise does not. */
    const int64_t *moved = areas_within(arena, regions, flipped);
    const int64_t *lengths = areas_within(arena, regions, sf_set_common(arena, border, before));
    for (size_t i = 0; i < regions.set.count; i++)
        if (moved[i] > USUAL_PATCH && 3 * moved[i] > 2 * lengths[i])
            regions.marks[i] |= IS_EDITED;
    return sf_set_common(arena, flipped, sf_set_regions_pick(arena, regions, IS_EDITED, 0));
}

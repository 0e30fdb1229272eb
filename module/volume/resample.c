#include "volume/resample.h"

#include "support/threads.h"

bool resample_as_view(const slicefill_volume *image, const nifti_dmat44 *map, const int64_t size[3],
                      slicefill_volume *view) {
    static const double indices[12] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
    slicefill_grid_map match;
    if (!slicefill_grid_match(size, (const double *)map->m, indices, &match))
        return false;
    *view = (slicefill_volume){image->data, image->type, {size[0], size[1], size[2]}, {0}};
    for (int axis = 0; axis < 3; axis++) {
        const int64_t first = match.first[axis], last = first + match.step[axis] * (size[axis] - 1);
        const int64_t stride = image->stride[match.axis[axis]];
        if (MIN(first, last) < 0 || MAX(first, last) >= image->size[match.axis[axis]])
            return false;
        view->data = (char *)view->data + first * stride;
        view->stride[axis] = match.step[axis] * stride;
    }
    return true;
}

bool resample_map_as_view(const slicefill_volume *image, const grid_map *map,
                          slicefill_volume *view) {
    return map->from.slice_places == map->to.slice_places &&
           resample_as_view(image, &map->affine, map->from.size, view);
}

typedef struct {
    const slicefill_volume *image, *output;
    const grid_map *map;
} resampling;

/* Where a row of the output lies in the image. */
typedef struct {
    double start[3], step[3];
    const voxel_grid *uneven; /* if the row crosses its slices, z is a place in this grid */
} row_path;

static row_path path_of(const grid_map *map, int row, int slice) {
    const double(*m)[4] = map->affine.m;
    row_path path = {.step = {m[0][0], m[1][0], m[2][0]}};
    affine_apply(&map->affine, (double[]){0, row, grid_place_of(&map->from, slice)}, path.start);
    if (map->to.slice_places && fabs(path.step[2]) * (double)map->from.size[0] > 0.01)
        path.uneven = &map->to;
    else
        path.start[2] = grid_slice_at(&map->to, path.start[2]);
    return path;
}

static inline double along(const row_path *path, int axis, int n) {
    const double at = path->start[axis] + n * path->step[axis];
    return axis == 2 && path->uneven ? grid_slice_at(path->uneven, at) : at;
}

/* A row that crosses uneven slices is not straight in the image, and goes voxel by voxel. */
static void resample_row(const resampling *job, int row, int slice) {
    const row_path path = path_of(job->map, row, slice);
    const int width = (int)job->output->size[0], count = path.uneven ? 1 : width;
    for (int n = 0; n < width; n += count) {
        double map[12] = {0};
        for (int axis = 0; axis < 3; axis++) {
            map[4 * axis] = path.step[axis];
            map[4 * axis + 3] = along(&path, axis, n);
        }
        const slicefill_volume part = slicefill_volume_dense(
            voxel_at(job->output, (int[]){n, row, slice}), SLICEFILL_FLOAT32, count, 1, 1);
        /* Only a scan that is too large fails, and a fill would refuse that too. */
        if (slicefill_resample(job->image, map, &part, NULL) != SLICEFILL_OK)
            memset(part.data, 0, count * sizeof(float));
    }
}

static void resample_slice(void *shared, int slice) {
    const resampling *job = shared;
    for (int row = 0; row < job->output->size[1]; row++)
        resample_row(job, row, slice);
}

void resample_linear(const slicefill_volume *image, const grid_map *map,
                     const slicefill_volume *output, int threads) {
    threads_run(threads, (int)output->size[2], resample_slice, &(resampling){image, output, map});
}

static inline void copy_row(const slicefill_volume *image, const row_path *path, char *row,
                            int64_t stride, int first, int last, size_t voxel) {
    for (int n = first; n <= last; n++) {
        const char *nearest = image->data;
        for (int axis = 0; axis < 3 && nearest; axis++) {
            const double at = along(path, axis, n) + 0.5001; /* ties go up, whatever the rounding */
            nearest = at >= 0 && at < (double)image->size[axis]
                          ? nearest + (int64_t)at * image->stride[axis]
                          : NULL;
        }
        /* Compared first, so that empty pages of a layer still take no memory. */
        if (nearest && memcmp(row + n * stride, nearest, voxel) != 0)
            memcpy(row + n * stride, nearest, voxel);
    }
}

void resample_nearest(const slicefill_volume *image, const grid_map *map,
                      const slicefill_volume *output, voxel_box box) {
    for (int z = box.low[2]; z <= box.high[2]; z++)
        for (int y = box.low[1]; y <= box.high[1]; y++) {
            const row_path path = path_of(map, y, z);
            char *row = voxel_at(output, (int[]){0, y, z});
#define COPY_ROW(name, ctype)                                                                      \
    case SLICEFILL_##name:                                                                         \
        copy_row(image, &path, row, output->stride[0], box.low[0], box.high[0], sizeof(ctype));    \
        break;
            switch (image->type) { FOR_EACH_TYPE(COPY_ROW) } /* NOLINT(bugprone-branch-clone) */
        }
}

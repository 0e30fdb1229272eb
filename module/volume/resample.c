#include "volume/resample.h"

#include "support/threads.h"
#include "support/voxels.h"

bool resample_as_view(const slicefill_volume *image, const nifti_dmat44 *map, const int64_t size[3],
                      slicefill_volume *view) {
    const double allowed = 0.02; /* voxels; headers round their geometry */
    *view = (slicefill_volume){image->data, image->type, {size[0], size[1], size[2]}, {0}};
    for (int row = 0; row < 3; row++) {
        const double *m = map->m[row];
        double lowest = rint(m[3]), highest = lowest, drift = fabs(m[3] - lowest);
        for (int axis = 0; axis < 3; axis++) {
            const double steps = (double)size[axis] - 1, travel = rint(m[axis]) * steps;
            drift += fabs(m[axis] * steps - travel);
            lowest += MIN(travel, 0);
            highest += MAX(travel, 0);
        }
        if (!(drift <= allowed && lowest >= 0 && highest < (double)image->size[row]))
            return false;
        view->data = (char *)view->data + llrint(m[3]) * image->stride[row];
        for (int axis = 0; axis < 3; axis++)
            view->stride[axis] += size[axis] > 1 ? llrint(m[axis]) * image->stride[row] : 0;
    }
    return true;
}

typedef struct {
    const slicefill_volume *image, *output;
    const nifti_dmat44 *map;
} resampling;

/* A weight of 0 keeps out a neighbour that is not a number. */
static double mix(double low, double high, double weight) {
    return weight == 0 ? low : low + (high - low) * weight;
}

/* Where a position falls between two voxels of one of the image's axes. */
typedef struct {
    int64_t low, high; /* bytes */
    double weight;
} bracket;

static inline bracket bracket_of(const slicefill_volume *image, int axis, double at) {
    const double last = (double)image->size[axis] - 1, inside = at > 0 ? MIN(at, last) : 0;
    const int64_t low = (int64_t)inside, stride = image->stride[axis];
    return (bracket){low * stride, (low + (inside < last)) * stride, inside - (double)low};
}

/* Bilinear, at one x. */
static inline double across_rows(const char *column, slicefill_type type, bracket y, bracket z) {
    return mix(mix(voxel_value(column + y.low + z.low, type),
                   voxel_value(column + y.high + z.low, type), y.weight),
               mix(voxel_value(column + y.low + z.high, type),
                   voxel_value(column + y.high + z.high, type), y.weight),
               z.weight);
}

static void resample_row(const resampling *job, slicefill_type type, int row, int slice) {
    const slicefill_volume image = *job->image;
    const double step[3] = {job->map->m[0][0], job->map->m[1][0], job->map->m[2][0]};
    double start[3];
    affine_apply(job->map, (double[]){0, row, slice}, start);
    float *values = (float *)voxel_at(job->output, (int[]){0, row, slice});
    for (int n = 0; n < job->output->size[0]; n++) {
        const bracket x = bracket_of(&image, 0, start[0] + n * step[0]);
        const bracket y = bracket_of(&image, 1, start[1] + n * step[1]);
        const bracket z = bracket_of(&image, 2, start[2] + n * step[2]);
        values[n] = (float)mix(across_rows((char *)image.data + x.low, type, y, z),
                               across_rows((char *)image.data + x.high, type, y, z), x.weight);
    }
}

/* Flattened, so that each type gets its own loop. */
__attribute__((flatten)) static void resample_slice(void *shared, int slice) {
    const resampling *job = shared;
#define RESAMPLE_ROW(name, ctype)                                                                  \
    case SLICEFILL_##name:                                                                         \
        resample_row(job, SLICEFILL_##name, row, slice);                                           \
        break;
    for (int row = 0; row < job->output->size[1]; row++)
        switch (job->image->type) { FOR_EACH_TYPE(RESAMPLE_ROW) }
}

void resample_linear(const slicefill_volume *image, const nifti_dmat44 *map,
                     const slicefill_volume *output, int threads) {
    threads_run(threads, (int)output->size[2], resample_slice, &(resampling){image, output, map});
}

#include "files/resample.h"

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

static float sample(const slicefill_volume *image, const double at[3]) {
    int low[3];
    double weight[3], pairs[4][2];
    int64_t step[3];
    for (int axis = 0; axis < 3; axis++) {
        const double inside = CLAMP(at[axis], 0, (double)image->size[axis] - 1);
        low[axis] = (int)inside;
        weight[axis] = inside - low[axis];
        step[axis] = weight[axis] > 0 ? image->stride[axis] : 0;
    }
    const char *corner = voxel_at(image, low);
    for (int n = 0; n < 4; n++) {
        voxels_get(corner + n % 2 * step[1] + n / 2 * step[2], image->type, step[0], 2, pairs[n]);
        pairs[n][0] = mix(pairs[n][0], pairs[n][1], weight[0]);
    }
    return (float)mix(mix(pairs[0][0], pairs[1][0], weight[1]),
                      mix(pairs[2][0], pairs[3][0], weight[1]), weight[2]);
}

static void resample_slice(void *shared, int z) {
    const resampling *job = shared;
    float *value = (float *)voxel_at(job->output, (int[]){0, 0, z});
    for (int y = 0; y < job->output->size[1]; y++) {
        for (int x = 0; x < job->output->size[0]; x++) {
            double at[3];
            affine_apply(job->map, (double[]){x, y, z}, at);
            *value++ = sample(job->image, at);
        }
    }
}

void resample_linear(const slicefill_volume *image, const nifti_dmat44 *map,
                     const slicefill_volume *output, int threads) {
    threads_run(threads, (int)output->size[2], resample_slice, &(resampling){image, output, map});
}

#include "files/study.h"

#include "support/threads.h"
#include "volume/resample.h"

typedef struct {
    volume_file *volume;
    GError *error;
} reading;

static void read_one(void *readings, int index) {
    reading *file = (reading *)readings + index;
    if (file->volume)
        volume_load(file->volume, &file->error);
}

typedef struct {
    const nifti_dmat44 *map;
    const int64_t *image_size;
    bool is_covered;
} coverage;

static void check_run(void *user, voxel_run run) {
    coverage *check = user;
    for (int end = 0; end < 2; end++) {
        double at[3];
        affine_apply(check->map,
                     (double[]){run.start[0] + end * (run.length - 1), run.start[1], run.start[2]},
                     at);
        /* Resampling a scan often loses the last fraction of a voxel at its edge. */
        for (int axis = 0; axis < 3; axis++)
            check->is_covered &= at[axis] > -0.999 && at[axis] < check->image_size[axis] - 0.001;
    }
}

static bool check_coverage(const study *pair, const nifti_dmat44 *map, GError **error) {
    coverage check = {map, pair->image->grid.size, true};
    for (int frame = 0; frame < pair->labels->frames; frame++) {
        slicefill_volume labels = volume_frame(pair->labels, frame);
        voxels_each_run(&labels, check_run, &check);
    }
    g_autofree char *image_grid = grid_describe(&pair->image->grid);
    g_autofree char *label_grid = grid_describe(&pair->labels->grid);
    return check.is_covered || FAIL(error, "does not cover the labels: it has %s, but %s has %s",
                                    image_grid, pair->labels->path, label_grid);
}

static bool match_image(study *pair, int threads, GError **error) {
    const volume_file *labels = pair->labels, *image = pair->image;
    if (image->frames > 1 &&
        (image->frames != labels->frames || image->is_layered || labels->is_layered))
        return FAIL(error, "has %" PRId64 " frames, but %s has %" PRId64, image->frames,
                    labels->path, labels->is_layered ? 1 : labels->frames);
    const nifti_dmat44 map = grid_match(&labels->grid, &image->grid);
    const int64_t *size = labels->grid.size;
    const size_t voxels = size[0] * size[1] * size[2];
    pair->views = g_new0(slicefill_volume, image->frames);
    for (int frame = 0; frame < image->frames; frame++) {
        const slicefill_volume own = volume_frame(image, frame);
        if (resample_as_view(&own, &map, size, &pair->views[frame]))
            continue;
        if (!pair->resampled && check_coverage(pair, &map, error))
            pair->resampled = voxels_allocate(image->frames * voxels * sizeof(float), error);
        if (!pair->resampled)
            return false;
        pair->views[frame] =
            slicefill_volume_dense((float *)voxels_in(pair->resampled) + frame * voxels,
                                   SLICEFILL_FLOAT32, size[0], size[1], size[2]);
        resample_linear(&own, &map, &pair->views[frame], threads);
    }
    return true;
}

study *study_read_unmatched(const char *path, volume_role role, const char *image_path, int threads,
                            GError **error) {
    g_autoptr(study) pair = g_new0(study, 1);
    pair->labels = volume_new(path, role);
    pair->labels->scan = pair->image = image_path ? volume_new(image_path, ROLE_IMAGE) : NULL;
    reading files[] = {{pair->labels, NULL}, {pair->image, NULL}};
    if (image_path && is_dicom(path)) { /* such labels pick the series, and then take its grid */
        pair->image->labels_path = pair->labels->path;
        read_one(files, 1);
        if (!files[1].error)
            read_one(files, 0);
    } else {
        threads_run(threads, image_path ? 2 : 1, read_one, files);
    }
    if (files[0].error || files[1].error) {
        g_propagate_error(error, g_steal_pointer(&files[files[0].error ? 0 : 1].error));
        g_clear_error(&files[1].error);
        return NULL;
    }
    return g_steal_pointer(&pair);
}

bool study_match(study *pair, int threads, GError **error) {
    return !pair->image || match_image(pair, threads, error) || BLAME(error, pair->image->path);
}

study *study_read(const char *labels_path, const char *image_path, int threads, GError **error) {
    g_autoptr(study) pair =
        study_read_unmatched(labels_path, ROLE_LABELS, image_path, threads, error);
    return pair && study_match(pair, threads, error) ? g_steal_pointer(&pair) : NULL;
}

void study_free(study *pair) {
    g_clear_pointer(&pair->labels, volume_free);
    g_clear_pointer(&pair->image, volume_free);
    g_bytes_unref(pair->resampled);
    g_free(pair->views);
    g_free(pair);
}

const slicefill_volume *study_image(const study *pair, int frame) {
    return pair->image ? &pair->views[pair->image->frames > 1 ? frame : 0] : NULL;
}

#include "files/study.h"

#include "support/threads.h"
#include "volume/overlay.h"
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

static bool match_image(study *pair, const grid_map *map, int threads, GError **error) {
    const volume_file *labels = pair->labels, *image = pair->image;
    if (image->frames > 1 &&
        (image->frames != labels->frames || image->is_layered || labels->is_layered))
        return FAIL(error, "has %" PRId64 " frames, but %s has %" PRId64, image->frames,
                    labels->path, labels->is_layered ? 1 : labels->frames);
    const int64_t *size = labels->grid.size;
    const size_t voxels = size[0] * size[1] * size[2];
    pair->views = g_new0(slicefill_volume, image->frames);
    for (int frame = 0; frame < image->frames; frame++) {
        const slicefill_volume own = volume_frame(image, frame);
        if (resample_map_as_view(&own, map, &pair->views[frame]))
            continue;
        if (!pair->resampled && overlay_check_coverage(labels, map, error))
            pair->resampled = voxels_allocate(image->frames * voxels * sizeof(float), error);
        if (!pair->resampled)
            return false;
        pair->views[frame] =
            slicefill_volume_dense((float *)voxels_in(pair->resampled) + frame * voxels,
                                   SLICEFILL_FLOAT32, size[0], size[1], size[2]);
        resample_linear(&own, map, &pair->views[frame], threads);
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
    if (pair->image) { /* one list, so that a command prints them once */
        g_ptr_array_extend_and_steal(pair->image->warnings, pair->labels->warnings);
        pair->labels->warnings = g_ptr_array_ref(pair->image->warnings);
    }
    return g_steal_pointer(&pair);
}

bool study_match(study *pair, int threads, GError **error) {
    const voxel_grid *own = &pair->labels->grid, *scan = pair->image ? &pair->image->grid : own;
    const grid_map map =
        pair->image ? overlay_find(pair->labels, scan) : grid_map_between(own, own);
    pair->slice_positions = overlay_slice_positions(own, scan, &map, &pair->uneven_axis);
    return !pair->image || match_image(pair, &map, threads, error) ||
           BLAME(error, pair->image->path);
}

study *study_read(const char *labels_path, const char *image_path, int threads, GError **error) {
    g_autoptr(study) pair =
        study_read_unmatched(labels_path, ROLE_LABELS, image_path, threads, error);
    return pair && study_match(pair, threads, error) ? g_steal_pointer(&pair) : NULL;
}

void study_take_first_modality(study *pair) {
    volume_file *image = pair->image;
    if (image && !image->is_layered && (pair->labels->frames == 1 || pair->labels->is_layered))
        image->frames = 1;
}

void study_free(study *pair) {
    g_clear_pointer(&pair->labels, volume_free);
    g_clear_pointer(&pair->image, volume_free);
    g_bytes_unref(pair->resampled);
    g_free(pair->slice_positions);
    g_free(pair->views);
    g_free(pair);
}

const slicefill_volume *study_image(const study *pair, int frame) {
    return pair->image ? &pair->views[pair->image->frames > 1 ? frame : 0] : NULL;
}

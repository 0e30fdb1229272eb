/* Labels with the scan that they were drawn on, matched in physical space. */
#ifndef STUDY_H
#define STUDY_H

#include "files/volume_file.h"

typedef struct {
    volume_file *labels;
    volume_file *image;      /* NULL without one */
    slicefill_volume *views; /* each frame of the image, on the labels' grid */
    GBytes *resampled;       /* NULL if the views are of the image's own voxels */
    double *slice_positions; /* as in slicefill_options */
    int uneven_axis;
} study;

/* `image_path` may be NULL. Fails, naming both grids, if the image does not cover the labels. */
study *study_read(const char *labels_path, const char *image_path, int threads, GError **error);
/* The same without `views`, and for a first file that need not be labels. */
study *study_read_unmatched(const char *path, volume_role role, const char *image_path, int threads,
                            GError **error);
/* Before matching. The Decathlon stacks a case's modalities, and nnU-Net's first is taken too. */
void study_take_first_modality(study *pair);
bool study_match(study *pair, int threads, GError **error);
void study_free(study *pair);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(study, study_free)

/* The image under one frame of the labels; NULL without an image. */
const slicefill_volume *study_image(const study *pair, int frame);

#endif

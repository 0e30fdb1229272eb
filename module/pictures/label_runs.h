/* Every label as its runs of voxels, so that a picture costs what it shows and not a volume. */
#ifndef LABEL_RUNS_H
#define LABEL_RUNS_H

#include "volume/volume.h"

typedef struct {
    int64_t label;
    int frame;
    GArray *runs; /* of voxel_run, in memory order */
    voxel_box box;
} label_shape;

typedef struct {
    label_shape *shapes; /* by frame, then label */
    guint count;
} label_runs;

/* Both are copies, which a later fill in place leaves as they are. One volume is frame 0. */
label_runs *label_runs_of(const slicefill_volume *labels);
label_runs *label_runs_of_file(const volume_file *labels, int threads);

void label_runs_replace_frame(label_runs *all, int frame, const slicefill_volume *labels);

void label_runs_free(label_runs *all);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(label_runs, label_runs_free)

/* NULL if the label has no voxel. The functions below take that for an empty shape. */
const label_shape *label_runs_find(const label_runs *all, int frame, int64_t label);

/* Calls `visit` for the part of each run that lies within a box. */
void shape_each_run(const label_shape *shape, voxel_box within,
                    void (*visit)(void *user, voxel_run run), void *user);

typedef struct {
    voxel_box box;
    int64_t voxels;
} shape_part;

/* What lies on the slices `first` to `last`. */
shape_part shape_on_slices(const label_shape *shape, int axis, int first, int last);

double shape_cc(const label_shape *shape, const voxel_grid *grid);

/* The slice that holds most of it. The middle of its box may hold none. */
int shape_fullest_slice(const label_shape *shape, int axis);

static inline bool voxel_box_is_empty(voxel_box box) {
    return box.low[0] > box.high[0];
}

#endif

#include "pictures/label_runs.h"

#include "support/ordering.h"
#include "support/threads.h"

#include <stdlib.h>

typedef struct {
    slicefill_volume labels;
    int frame;
    GHashTable *shapes; /* a set of label_shape, keyed by its first field */
} collection;

static void add_run(void *user, voxel_run run) {
    const collection *into = user;
    label_shape *shape = g_hash_table_lookup(into->shapes, &run.label);
    if (!shape) {
        shape = g_new(label_shape, 1);
        *shape = (label_shape){run.label, into->frame, g_array_new(FALSE, FALSE, sizeof run),
                               VOXEL_BOX_EMPTY};
        g_hash_table_add(into->shapes, shape);
    }
    g_array_append_val(shape->runs, run);
    voxel_box_add(&shape->box, run);
}

static void collect(void *frames, int index) {
    collection *own = (collection *)frames + index;
    own->shapes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    voxels_each_run(&own->labels, add_run, own);
}

static int compare_shapes(const void *a, const void *b) {
    const label_shape *first = a, *second = b;
    return first->frame != second->frame ? first->frame - second->frame
                                         : COMPARE(first->label, second->label);
}

static label_runs *collect_all(collection *frames, int count, int threads) {
    threads_run(threads, count, collect, frames);
    GArray *shapes = g_array_sized_new(FALSE, FALSE, sizeof(label_shape), 1);
    for (int frame = 0; frame < count; frame++) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, frames[frame].shapes);
        for (void *shape; g_hash_table_iter_next(&iterator, &shape, NULL);)
            g_array_append_vals(shapes, shape, 1);
        g_hash_table_unref(frames[frame].shapes);
    }
    g_array_sort(shapes, compare_shapes);
    label_runs *all = g_new(label_runs, 1);
    all->count = shapes->len;
    all->shapes = (label_shape *)g_array_free(shapes, FALSE);
    return all;
}

label_runs *label_runs_of(const slicefill_volume *labels) {
    return collect_all(&(collection){.labels = *labels}, 1, 1);
}

label_runs *label_runs_of_file(const volume_file *labels, int threads) {
    g_autofree collection *frames = g_new(collection, labels->frames);
    for (int frame = 0; frame < labels->frames; frame++)
        frames[frame] = (collection){volume_frame(labels, frame), frame, NULL};
    return collect_all(frames, (int)labels->frames, threads);
}

void label_runs_replace_frame(label_runs *all, int frame, const slicefill_volume *labels) {
    g_autofree label_runs *fresh = collect_all(&(collection){*labels, frame, NULL}, 1, 1);
    guint count = fresh->count;
    label_shape *shapes = g_renew(label_shape, fresh->shapes, count + all->count + 1);
    for (guint n = 0; n < all->count; n++)
        if (all->shapes[n].frame == frame)
            g_array_unref(all->shapes[n].runs);
        else
            shapes[count++] = all->shapes[n];
    qsort(shapes, count, sizeof *shapes, compare_shapes);
    g_free(all->shapes);
    *all = (label_runs){shapes, count};
}

void label_runs_free(label_runs *all) {
    for (guint n = 0; n < all->count; n++)
        g_array_unref(all->shapes[n].runs);
    g_free(all->shapes);
    g_free(all);
}

const label_shape *label_runs_find(const label_runs *all, int frame, int64_t label) {
    return bsearch(&(label_shape){.label = label, .frame = frame}, all->shapes, all->count,
                   sizeof(label_shape), compare_shapes);
}

static guint first_run_from(const GArray *runs, int z) {
    guint low = 0, high = runs->len;
    while (low < high) {
        const guint middle = low + (high - low) / 2;
        if (g_array_index(runs, voxel_run, middle).start[2] < z)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void shape_each_run(const label_shape *shape, voxel_box within,
                    void (*visit)(void *user, voxel_run run), void *user) {
    if (!shape)
        return;
    for (guint n = first_run_from(shape->runs, within.low[2]); n < shape->runs->len; n++) {
        voxel_run run = g_array_index(shape->runs, voxel_run, n);
        if (run.start[2] > within.high[2])
            break;
        const int last = MIN(run.start[0] + run.length - 1, within.high[0]);
        run.start[0] = MAX(run.start[0], within.low[0]);
        run.length = last - run.start[0] + 1;
        if (run.length > 0 && run.start[1] >= within.low[1] && run.start[1] <= within.high[1])
            visit(user, run);
    }
}

static void add_to_part(void *user, voxel_run run) {
    shape_part *part = user;
    voxel_box_add(&part->box, run);
    part->voxels += run.length;
}

shape_part shape_on_slices(const label_shape *shape, int axis, int first, int last) {
    voxel_box slab = {{0, 0, 0}, {G_MAXINT, G_MAXINT, G_MAXINT}};
    slab.low[axis] = first;
    slab.high[axis] = last;
    shape_part part = {VOXEL_BOX_EMPTY, 0};
    shape_each_run(shape, slab, add_to_part, &part);
    return part;
}

double shape_cc(const label_shape *shape, const voxel_grid *grid) {
    return (double)shape_on_slices(shape, 2, 0, G_MAXINT).voxels * affine_volume(&grid->to_lps) /
           1000;
}

int shape_fullest_slice(const label_shape *shape, int axis) {
    g_autofree int64_t *counts = g_new0(int64_t, shape->box.high[axis] + 1);
    for (guint n = 0; n < shape->runs->len; n++) {
        const voxel_run *run = &g_array_index(shape->runs, voxel_run, n);
        for (int step = 0; step < (axis ? 1 : run->length); step++)
            counts[run->start[axis] + step] += axis ? run->length : 1;
    }
    int fullest = (shape->box.low[axis] + shape->box.high[axis]) / 2;
    for (int slice = shape->box.low[axis]; slice <= shape->box.high[axis]; slice++)
        if (counts[slice] > counts[fullest])
            fullest = slice;
    return fullest;
}

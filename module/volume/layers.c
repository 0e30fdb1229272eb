#include "volume/layers.h"

#include "support/number_list.h"
#include "volume/overlay.h"
#include "volume/regrid.h"
#include "volume/resample.h"
#include "volume/structures.h"

bool layers_allocate(volume_file *volume, int count, GError **error) {
    if (count < 1 || count > MOST_STRUCTURES)
        return FAIL(error, "has %d structures; it must have 1 to %d", count, MOST_STRUCTURES);
    volume->type = count > UINT8_MAX ? SLICEFILL_UINT16 : SLICEFILL_UINT8;
    volume->frames = count;
    volume->is_layered = volume->is_separated = true;
    volume->voxels = voxels_allocate_sparse(volume_byte_count(volume), error);
    return volume->voxels != NULL;
}

static GArray *find_structures(const volume_file *volume, GError **error) {
    GArray *structures = structures_find(volume);
    if (!structures)
        (void)FAIL(error,
                   "holds only labels: up to %d different whole numbers, which %s does not have",
                   MOST_STRUCTURES, volume->path);
    return structures;
}

void layers_paint(const slicefill_volume *view, voxel_run run, int64_t label) {
    char *first = voxel_at(view, run.start);
#define PAINT(name, ctype)                                                                         \
    case SLICEFILL_##name:                                                                         \
        for (int n = 0; n < run.length; n++)                                                       \
            *(ctype *)(first + n * view->stride[0]) = (ctype)label;                                \
        break;
    switch (view->type) { FOR_EACH_TYPE(PAINT) }
}

static void paint_structure(volume_file *volume, const slicefill_volume *view, const structure *own,
                            int layer, int64_t label) {
    for (guint n = 0; n < own->runs->len; n++)
        layers_paint(view, g_array_index(own->runs, voxel_run, n), label);
    named_label named = structure_as_named(own, volume->names->len);
    named.frame = layer;
    named.label = label;
    g_array_append_val(volume->names, named);
}

static volume_file *new_like(const volume_file *volume, const voxel_grid *grid) {
    volume_file *like = volume_new(volume->path, ROLE_LABELS);
    like->grid = *grid;
    like->generated = volume->generated;
    g_ptr_array_unref(like->warnings);
    like->warnings = g_ptr_array_ref(volume->warnings);
    like->scan = volume->scan;
    like->record = json_incref(volume->record);
    return like;
}

/* Labels that were evened out, stacked squarely or made denser have the scan's pixels on other
 * slices. Any other grid might lose thin contours on the way. */
static bool has_other_slices_only(const volume_file *volume, const grid_map *map) {
    bool has_same_pixels = map->to.slice_places || grid_leans(&map->to);
    const nifti_dmat44 back = nifti_dmat44_inverse(map->affine);
    for (int axis = 0; axis < 2; axis++) {
        const double x = fabs(back.m[0][axis]), y = fabs(back.m[1][axis]),
                     z = fabs(back.m[2][axis]);
        has_same_pixels &= fabs(x + y + z - 1) < 1e-3 && fabs(MAX(MAX(x, y), z) - 1) < 1e-3;
    }
    return has_same_pixels || volume->generated.step;
}

static volume_file *separate_as_views(const volume_file *volume, const grid_map *map,
                                      GError **error) {
    g_autoptr(GArray) structures = find_structures(volume, error);
    g_autoptr(volume_file) apart = new_like(volume, &map->to);
    if (!structures || !layers_allocate(apart, (int)structures->len, error))
        return NULL;
    for (int n = 0; n < apart->frames; n++) {
        const slicefill_volume layer = volume_frame(apart, n);
        slicefill_volume view;
        resample_map_as_view(&layer, map, &view);
        paint_structure(apart, &view, &g_array_index(structures, structure, n), n, n + 1);
    }
    return g_steal_pointer(&apart);
}

volume_file *layers_separate(const volume_file *volume, const voxel_grid *grid, GError **error) {
    const grid_map map = overlay_find(volume, grid);
    volume_file *apart = NULL;
    if (overlay_is_on_voxels(&map)) {
        apart = separate_as_views(volume, &map, error);
    } else if (!has_other_slices_only(volume, &map)) {
        g_autofree char *own = grid_describe(&volume->grid), *other = grid_describe(grid);
        (void)FAIL(error, "the labels must lie on the scan's voxels: they have %s, and it has %s",
                   own, other);
    } else if (overlay_check_coverage(volume, &map, error) || BLAME(error, volume->scan->path)) {
        volume_file moved = *volume;
        g_bytes_ref(moved.voxels);
        const grid_map same = grid_map_between(&map.to, &map.to);
        if (volume_regrid(&moved, &map, error))
            apart = separate_as_views(&moved, &same, error);
        g_bytes_unref(moved.voxels);
    }
    if (apart)
        apart->grid = *grid;
    return apart;
}

/* Both lists of runs are in memory order. */
static bool overlap(const structure *a, const structure *b) {
    for (guint i = 0, j = 0; i < a->runs->len && j < b->runs->len;) {
        const voxel_run *p = &g_array_index(a->runs, voxel_run, i);
        const voxel_run *q = &g_array_index(b->runs, voxel_run, j);
        const int rows =
            p->start[2] != q->start[2] ? p->start[2] - q->start[2] : p->start[1] - q->start[1];
        if (rows < 0 || (!rows && p->start[0] + p->length <= q->start[0]))
            i++;
        else if (rows > 0 || q->start[0] + q->length <= p->start[0])
            j++;
        else
            return true;
    }
    return false;
}

/* An earlier structure in the same layer that structure `n` overlaps; NULL if there is none. */
static const structure *find_obstacle(const structure *structures, const int *layers, guint n) {
    for (guint other = 0; other < n; other++)
        if (layers[other] == layers[n] && overlap(&structures[other], &structures[n]))
            return &structures[other];
    return NULL;
}

static bool has_repeated_value(const structure *structures, guint count) {
    for (guint n = 0; n < count; n++)
        for (guint other = 0; other < n; other++)
            if (structures[n].named.label == structures[other].named.label)
                return true;
    return false;
}

volume_file *layers_pack(const volume_file *volume, bool may_overlap, GError **error) {
    g_autoptr(GArray) found = find_structures(volume, error);
    if (!found)
        return NULL;
    const structure *structures = (const structure *)found->data;
    g_autofree int *layers = g_new0(int, found->len + 1);
    g_autoptr(volume_file) packed = new_like(volume, &volume->grid);
    for (guint n = 0; n < found->len; n++) {
        for (const structure *other; (other = find_obstacle(structures, layers, n)); layers[n]++) {
            if (may_overlap)
                continue;
            g_autofree char *first =
                volume_describe_label(volume, other->named.frame, other->named.label);
            g_autofree char *second =
                volume_describe_label(volume, structures[n].named.frame, structures[n].named.label);
            (void)FAIL(error,
                       "cannot hold %s and %s, which overlap; write .seg.nrrd or DICOM, or "
                       "convert with --label",
                       first, second);
            return NULL;
        }
        packed->frames = MAX(packed->frames, layers[n] + 1);
    }
    /* Layers may use one value for different labels, which must then be numbered anew. */
    const bool renumbers = has_repeated_value(structures, found->len);
    packed->type = renumbers && found->len > INT8_MAX ? SLICEFILL_INT32 : volume->type;
    packed->is_layered = packed->is_interleaved = packed->frames > 1;
    if (!(packed->voxels = voxels_allocate_zeros(volume_byte_count(packed), error)))
        return NULL;
    for (guint n = 0; n < found->len; n++) {
        const slicefill_volume view = volume_frame(packed, layers[n]);
        paint_structure(packed, &view, &structures[n], layers[n],
                        renumbers ? n + 1 : structures[n].named.label);
    }
    return g_steal_pointer(&packed);
}

typedef struct {
    slicefill_volume view;
    const GArray *kept;
} erasing;

static void erase_unless_kept(void *user, voxel_run run) {
    const erasing *job = user;
    if (!job->kept || !number_list_has(job->kept, run.label))
        layers_paint(&job->view, run, 0);
}

void layers_erase(const slicefill_volume *labels) {
    voxels_each_run(labels, erase_unless_kept, &(erasing){*labels, NULL});
}

void layers_keep_only(volume_file *volume, int frame, const GArray *kept) {
    erasing job = {volume_frame(volume, frame), kept};
    voxels_each_run(&job.view, erase_unless_kept, &job);
    for (guint n = volume->names->len; n-- > 0;) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        if (named->frame == frame && !number_list_has(kept, named->label))
            g_array_remove_index(volume->names, n);
    }
}

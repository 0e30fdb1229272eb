#include "files/layers.h"

#include "files/format.h"
#include "files/resample.h"
#include "support/number_list.h"
#include "support/ordering.h"

enum { MOST_PIECES = 1000 }; /* more is a scan, and would take minutes */

bool layers_allocate(volume_file *volume, int count, GError **error) {
    if (count < 1 || count > UINT8_MAX)
        return FAIL(error, "has %d structures; it must have 1 to %d", count, UINT8_MAX);
    volume->type = SLICEFILL_UINT8;
    volume->frames = count;
    volume->is_layered = volume->is_separated = true;
    volume->voxels = voxels_allocate_zeros(volume_byte_count(volume), error);
    return volume->voxels != NULL;
}

typedef struct {
    named_label named; /* whose texts are borrowed */
    GArray *runs;
} piece;

static void clear_piece(void *data) {
    g_array_unref(((piece *)data)->runs);
}

static void add_piece(GArray *pieces, named_label named) {
    g_array_append_vals(pieces, &(piece){named, g_array_new(FALSE, FALSE, sizeof(voxel_run))}, 1);
}

typedef struct {
    GArray *pieces;
    int frame;
} sorting;

static void sort_run(void *user, voxel_run run) {
    const sorting *into = user;
    guint n = 0;
    if (into->pieces->len > MOST_PIECES)
        return;
    for (; n < into->pieces->len; n++) {
        const named_label *named = &g_array_index(into->pieces, piece, n).named;
        if (named->label == run.label && is_named_in(named, into->frame))
            break;
    }
    if (n == into->pieces->len)
        add_piece(into->pieces, (named_label){.frame = into->frame, .label = run.label});
    g_array_append_val(g_array_index(into->pieces, piece, n).runs, run);
}

static int compare_pieces(const void *a, const void *b) {
    const named_label *first = a, *second = b;
    if (first->frame != second->frame)
        return first->frame - second->frame;
    return COMPARE(first->label, second->label);
}

/* Every label that has a name or a voxel, by layer and value. */
static GArray *find_pieces(const volume_file *volume, GError **error) {
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(piece));
    g_array_set_clear_func(pieces, clear_piece);
    for (guint n = 0; n < volume->names->len; n++)
        add_piece(pieces, g_array_index(volume->names, named_label, n));
    bool are_whole = true;
    for (int frame = 0; frame < volume->frames; frame++) {
        const slicefill_volume labels = volume_frame(volume, frame);
        are_whole &= voxels_each_run(&labels, sort_run, &(sorting){pieces, frame});
    }
    g_array_sort(pieces, compare_pieces);
    const bool are_labels =
        (pieces->len <= MOST_PIECES && are_whole) ||
        FAIL(error, "holds only labels: up to %d different whole numbers, which %s does not have",
             MOST_PIECES, volume->path);
    return are_labels ? g_steal_pointer(&pieces) : NULL;
}

static void paint(const slicefill_volume *view, voxel_run run, int64_t label) {
    char *first = voxel_at(view, run.start);
#define PAINT(name, ctype)                                                                         \
    case SLICEFILL_##name:                                                                         \
        for (int n = 0; n < run.length; n++)                                                       \
            *(ctype *)(first + n * view->stride[0]) = (ctype)label;                                \
        break;
    switch (view->type) { FOR_EACH_TYPE(PAINT) }
}

static void paint_piece(volume_file *volume, const slicefill_volume *view, const piece *own,
                        int layer, int64_t label) {
    static const double palette[][3] = {{0.9, 0.1, 0.1}, {0.1, 0.8, 0.2}, {0.2, 0.4, 1},
                                        {1, 0.85, 0},    {0, 0.85, 0.9},  {0.9, 0.2, 0.9}};
    for (guint n = 0; n < own->runs->len; n++)
        paint(view, g_array_index(own->runs, voxel_run, n), label);
    named_label named = {own->named.name ? g_strdup(own->named.name)
                                         : g_strdup_printf(UNNAMED_LABEL, own->named.label),
                         layer, label, .has_colour = true};
    for (int n = 0; n < 3; n++)
        named.colour[n] = own->named.has_colour
                              ? CLAMP(own->named.colour[n], 0, 1)
                              : palette[volume->names->len % G_N_ELEMENTS(palette)][n];
    g_array_append_val(volume->names, named);
}

static volume_file *new_like(const volume_file *volume, const voxel_grid *grid) {
    volume_file *like = volume_new(volume->path, ROLE_LABELS);
    like->grid = *grid;
    like->scan = volume->scan;
    like->record = json_incref(volume->record);
    return like;
}

volume_file *layers_separate(const volume_file *volume, const voxel_grid *grid, GError **error) {
    g_autoptr(GArray) pieces = find_pieces(volume, error);
    if (!pieces)
        return NULL;
    g_autoptr(volume_file) apart = new_like(volume, grid);
    if (!layers_allocate(apart, (int)pieces->len, error))
        return NULL;
    const nifti_dmat44 map = grid_index_map(&volume->grid, grid);
    for (int n = 0; n < apart->frames; n++) {
        const slicefill_volume layer = volume_frame(apart, n);
        slicefill_volume view;
        if (!resample_as_view(&layer, &map, volume->grid.size, &view)) {
            g_autofree char *own = grid_describe(&volume->grid), *other = grid_describe(grid);
            (void)FAIL(error,
                       "the labels must lie on the scan's voxels: they have %s, and it has %s", own,
                       other);
            return NULL;
        }
        paint_piece(apart, &view, &g_array_index(pieces, piece, n), n, n + 1);
    }
    return g_steal_pointer(&apart);
}

/* Both lists of runs are in memory order. */
static bool overlap(const piece *a, const piece *b) {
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

/* An earlier piece in the same layer that piece `n` overlaps; NULL if there is none. */
static const piece *find_obstacle(const piece *pieces, const int *layers, guint n) {
    for (guint other = 0; other < n; other++)
        if (layers[other] == layers[n] && overlap(&pieces[other], &pieces[n]))
            return &pieces[other];
    return NULL;
}

static bool has_repeated_value(const piece *pieces, guint count) {
    for (guint n = 0; n < count; n++)
        for (guint other = 0; other < n; other++)
            if (pieces[n].named.label == pieces[other].named.label)
                return true;
    return false;
}

volume_file *layers_pack(const volume_file *volume, bool may_overlap, GError **error) {
    g_autoptr(GArray) found = find_pieces(volume, error);
    if (!found)
        return NULL;
    const piece *pieces = (const piece *)found->data;
    g_autofree int *layers = g_new0(int, found->len + 1);
    g_autoptr(volume_file) packed = new_like(volume, &volume->grid);
    for (guint n = 0; n < found->len; n++) {
        for (const piece *other; (other = find_obstacle(pieces, layers, n)); layers[n]++) {
            if (may_overlap)
                continue;
            g_autofree char *first =
                volume_describe_label(volume, other->named.frame, other->named.label);
            g_autofree char *second =
                volume_describe_label(volume, pieces[n].named.frame, pieces[n].named.label);
            (void)FAIL(error,
                       "cannot hold %s and %s, which overlap; write .seg.nrrd or DICOM, or "
                       "convert with --label",
                       first, second);
            return NULL;
        }
        packed->frames = MAX(packed->frames, layers[n] + 1);
    }
    /* Layers may use one value for different labels, which must then be numbered anew. */
    const bool renumbers = has_repeated_value(pieces, found->len);
    packed->type = renumbers && found->len > INT8_MAX ? SLICEFILL_INT32 : volume->type;
    packed->is_layered = packed->is_interleaved = packed->frames > 1;
    if (!(packed->voxels = voxels_allocate_zeros(volume_byte_count(packed), error)))
        return NULL;
    for (guint n = 0; n < found->len; n++) {
        const slicefill_volume view = volume_frame(packed, layers[n]);
        paint_piece(packed, &view, &pieces[n], layers[n],
                    renumbers ? n + 1 : pieces[n].named.label);
    }
    return g_steal_pointer(&packed);
}

typedef struct {
    slicefill_volume view;
    const GArray *kept;
} erasing;

static void erase_unless_kept(void *user, voxel_run run) {
    const erasing *job = user;
    if (!number_list_has(job->kept, run.label))
        paint(&job->view, run, 0);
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

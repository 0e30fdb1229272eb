#include "support/voxels.h"

#include "support/system.h"

#include <string.h>

static GBytes *own_or_fail(void *data, size_t bytes, GError **error) {
    if (data)
        return g_bytes_new_take(data, bytes);
    g_autofree char *amount = g_format_size(bytes);
    (void)FAIL(error, "needs %s of memory, which is more than there is", amount);
    return NULL;
}

GBytes *voxels_allocate(size_t bytes, GError **error) {
    return own_or_fail(g_try_malloc(MAX(bytes, 1)), bytes, error);
}

GBytes *voxels_allocate_zeros(size_t bytes, GError **error) {
    return own_or_fail(g_try_malloc0(MAX(bytes, 1)), bytes, error);
}

GBytes *voxels_allocate_sparse(size_t bytes, GError **error) {
    const uint64_t most = UINT64_C(256) << 30; /* whose page tables take 512 MiB */
    GBytes *zeros = bytes <= most ? system_allocate_sparse(bytes) : NULL;
    return zeros ? zeros : voxels_allocate_zeros(bytes, error);
}

void voxels_get(const void *first, slicefill_type type, int64_t stride, size_t count,
                double *values) {
#define GET(name, ctype)                                                                           \
    case SLICEFILL_##name:                                                                         \
        for (size_t n = 0; n < count; n++)                                                         \
            values[n] = (double)*(const ctype *)((const char *)first + (int64_t)n * stride);       \
        break;
    switch (type) { FOR_EACH_TYPE(GET) }
}

void voxels_put(void *first, slicefill_type type, size_t count, const double *values) {
#define PUT(name, ctype)                                                                           \
    case SLICEFILL_##name:                                                                         \
        for (size_t n = 0; n < count; n++)                                                         \
            ((ctype *)first)[n] = (ctype)values[n];                                                \
        break;
    switch (type) { FOR_EACH_TYPE(PUT) }
}

bool is_all_zero(const char *bytes, size_t count) {
    return !bytes[0] && !memcmp(bytes, bytes + 1, count - 1);
}

/* The first voxel after `x` whose bytes differ from its own, or `width`. */
static inline int end_of_equals(const char *row, int64_t stride, size_t voxel, int x, int width) {
    const int word = (int)(8 / voxel);
    while (stride == (int64_t)voxel && x + word < width &&
           !memcmp(row + x * stride, row + (x + 1) * stride, 8))
        x += word;
    while (x + 1 < width && !memcmp(row + x * stride, row + (x + 1) * stride, voxel))
        x++;
    return x + 1;
}

static bool each_run_of_row(const slicefill_volume *labels, int y, int z,
                            void (*visit)(void *user, voxel_run run), void *user) {
    const int width = (int)labels->size[0];
    const int64_t stride = labels->stride[0];
    const size_t voxel = slicefill_type_size(labels->type);
    const char *row = voxel_at(labels, (int[]){0, y, z});
    if (stride == (int64_t)voxel && is_all_zero(row, voxel * width))
        return true;
    bool are_labels = true;
    for (int x = 0, end; x < width; x = end) {
        /* Constant sizes let each comparison compile to one instruction. */
        end = voxel == 1   ? end_of_equals(row, stride, 1, x, width)
              : voxel == 2 ? end_of_equals(row, stride, 2, x, width)
              : voxel == 4 ? end_of_equals(row, stride, 4, x, width)
                           : end_of_equals(row, stride, 8, x, width);
        int64_t label;
        if (!slicefill_label_read(row + x * stride, labels->type, &label))
            are_labels = false;
        else if (label)
            visit(user, (voxel_run){label, {x, y, z}, end - x});
    }
    return are_labels;
}

bool voxels_each_run(const slicefill_volume *labels, void (*visit)(void *user, voxel_run run),
                     void *user) {
    bool are_labels = true;
    for (int z = 0; z < labels->size[2]; z++)
        for (int y = 0; y < labels->size[1]; y++)
            are_labels &= each_run_of_row(labels, y, z, visit, user);
    return are_labels;
}

void voxel_box_join(voxel_box *box, voxel_box other) {
    for (int axis = 0; axis < 3; axis++) {
        box->low[axis] = MIN(box->low[axis], other.low[axis]);
        box->high[axis] = MAX(box->high[axis], other.high[axis]);
    }
}

void voxel_box_add(voxel_box *box, voxel_run run) {
    const int *at = run.start;
    voxel_box_join(box, (voxel_box){{at[0], at[1], at[2]}, {at[0] + run.length - 1, at[1], at[2]}});
}

typedef struct {
    int64_t label;
    voxel_box box;
} box_search;

static void add_if_sought(void *user, voxel_run run) {
    box_search *search = user;
    if (!search->label || run.label == search->label)
        voxel_box_add(&search->box, run);
}

voxel_box voxels_find(const slicefill_volume *labels, int64_t label) {
    box_search search = {label, VOXEL_BOX_EMPTY};
    voxels_each_run(labels, add_if_sought, &search);
    return search.box;
}

#include "support/voxels.h"

#include <math.h>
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

void voxels_each_run(const slicefill_volume *labels, void (*visit)(void *user, voxel_run run),
                     void *user) {
    const int width = (int)labels->size[0];
    const size_t voxel = slicefill_type_size(labels->type);
    g_autofree double *row = g_new0(double, width);
    for (int z = 0; z < labels->size[2]; z++) {
        for (int y = 0; y < labels->size[1]; y++) {
            const char *first = voxel_at(labels, (int[]){0, y, z});
            if (labels->stride[0] == (int64_t)voxel && is_all_zero(first, voxel * width))
                continue;
            voxels_get(first, labels->type, labels->stride[0], width, row);
            for (int x = 0, end; x < width; x = end) {
                for (end = x + 1; end < width && row[end] == row[x];)
                    end++;
                if (row[x] != 0 && fabs(row[x]) < 0x1p63 && row[x] == floor(row[x]))
                    visit(user, (voxel_run){(int64_t)row[x], {x, y, z}, end - x});
            }
        }
    }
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

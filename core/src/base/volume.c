#include "base/volume.h"

#include "base/numeric.h"
#include "base/status.h"

#include <inttypes.h>
#include <string.h>

size_t slicefill_type_size(slicefill_type type) {
#define SIZE(name, ctype) [name] = sizeof(ctype),
    static const size_t sizes[] = {SF_FOR_EACH_TYPE(SIZE)};
    return (size_t)type < sizeof sizes / sizeof *sizes ? sizes[type] : 0;
}

slicefill_volume slicefill_volume_dense(void *data, slicefill_type type, int64_t nx, int64_t ny,
                                        int64_t nz) {
    /* Unsigned, so that absurd sizes wrap here and are refused later. */
    uint64_t voxel = slicefill_type_size(type), row = voxel * (uint64_t)nx;
    return (slicefill_volume){
        data, type, {nx, ny, nz}, {(int64_t)voxel, (int64_t)row, (int64_t)(row * (uint64_t)ny)}};
}

slicefill_status sf_volume_check(const slicefill_volume *volume, const char *name,
                                 const int64_t *size, slicefill_status status,
                                 slicefill_error *error) {
    if (!volume || !volume->data)
        return SF_FAIL(error, status, "%s has no voxels", name);
    int64_t voxel = (int64_t)slicefill_type_size(volume->type);
    if (!voxel)
        return SF_FAIL(error, status, "%s has an unknown voxel type", name);
    const int64_t *own = volume->size;
    for (int axis = 0; axis < 3; axis++) {
        if (own[axis] < 1 || own[axis] > SLICEFILL_MAX_SIZE)
            return SF_FAIL(error, status,
                           "%s has %" PRId64 " voxels along an axis; it must have 1 to %d", name,
                           own[axis], SLICEFILL_MAX_SIZE);
        if (size && own[axis] != size[axis])
            return SF_FAIL(error, status,
                           "%s is %" PRId64 " x %" PRId64 " x %" PRId64
                           " voxels, but the labels are %" PRId64 " x %" PRId64 " x %" PRId64,
                           name, own[0], own[1], own[2], size[0], size[1], size[2]);
        if (volume->stride[axis] % voxel || (uintptr_t)volume->data % (uintptr_t)voxel)
            return SF_FAIL(error, status, "%s is not aligned for its voxel type", name);
    }
    return SLICEFILL_OK;
}

slicefill_volume sf_volume_across(const slicefill_volume *volume, int axis) {
    int u = sf_u_axis(axis), v = sf_v_axis(axis);
    return (slicefill_volume){volume->data,
                              volume->type,
                              {volume->size[u], volume->size[v], volume->size[axis]},
                              {volume->stride[u], volume->stride[v], volume->stride[axis]}};
}

static SF_VECTORISED(void, read_values,
                     (const char *first, slicefill_type type, int64_t stride, int count,
                      float *restrict values),
                     (first, type, stride, count, values)) {
#define READ_VALUES(name, ctype)                                                                   \
    case name:                                                                                     \
        if (stride == sizeof(ctype))                                                               \
            for (int n = 0; n < count; n++)                                                        \
                values[n] = (float)((const ctype *)first)[n];                                      \
        else                                                                                       \
            for (int n = 0; n < count; n++)                                                        \
                values[n] = (float)*(const ctype *)(first + n * stride);                           \
        break;
    switch (type) { SF_FOR_EACH_TYPE(READ_VALUES) }
}

void sf_volume_read_row(const slicefill_volume *volume, int i, int j, int k, int count,
                        float *values) {
    read_values(sf_voxel(volume, i, j, k), volume->type, volume->stride[0], count, values);
}

int slicefill_label_read(const void *voxel, slicefill_type type, int64_t *label) {
    if (type == SLICEFILL_FLOAT32 || type == SLICEFILL_FLOAT64) {
        double value = type == SLICEFILL_FLOAT32 ? *(const float *)voxel : *(const double *)voxel;
        const double whole = round(value);
        if (!(fabs(value) < 0x1p63) || fabs(value - whole) > 1e-4)
            return false;
        *label = (int64_t)whole;
        return true;
    }
#define READ_LABEL(name, ctype)                                                                    \
    case name:                                                                                     \
        *label = (int64_t) * (const ctype *)voxel;                                                 \
        break;
    switch (type) { SF_FOR_EACH_TYPE(READ_LABEL) }
    return type != SLICEFILL_UINT64 || *label >= 0;
}

void sf_voxels_copy(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                    size_t voxel, int count) {
#define COPY_VOXELS(bytes)                                                                         \
    for (int n = 0; voxel == (bytes) && n < count; n++)                                            \
        memcpy(to + n * to_stride, from + n * from_stride, bytes);
    COPY_VOXELS(1)
    COPY_VOXELS(2)
    COPY_VOXELS(4)
    COPY_VOXELS(8)
}

void sf_label_write(void *voxel, slicefill_type type, int64_t stride, int count, int64_t label) {
#define WRITE_LABEL(name, ctype)                                                                   \
    case name:                                                                                     \
        if (stride == sizeof(ctype))                                                               \
            for (int n = 0; n < count; n++)                                                        \
                ((ctype *)voxel)[n] = (ctype)label;                                                \
        else                                                                                       \
            for (int n = 0; n < count; n++)                                                        \
                *(ctype *)((char *)voxel + n * stride) = (ctype)label;                             \
        break;
    switch (type) { SF_FOR_EACH_TYPE(WRITE_LABEL) }
}

/* Reading and writing the caller's voxels, whatever their type and strides. */
#ifndef SF_VOLUME_H
#define SF_VOLUME_H

#include "slicefill.h"

#include <stdbool.h>

#define SF_FOR_EACH_TYPE(X)                                                                        \
    X(SLICEFILL_UINT8, uint8_t)                                                                    \
    X(SLICEFILL_INT8, int8_t)                                                                      \
    X(SLICEFILL_UINT16, uint16_t)                                                                  \
    X(SLICEFILL_INT16, int16_t)                                                                    \
    X(SLICEFILL_UINT32, uint32_t)                                                                  \
    X(SLICEFILL_INT32, int32_t)                                                                    \
    X(SLICEFILL_UINT64, uint64_t)                                                                  \
    X(SLICEFILL_INT64, int64_t)                                                                    \
    X(SLICEFILL_FLOAT32, float)                                                                    \
    X(SLICEFILL_FLOAT64, double)

/* Fails with `status` unless the view is usable and, if `size` is given, has that size. */
slicefill_status sf_volume_check(const slicefill_volume *volume, const char *name,
                                 const int64_t *size, slicefill_status status,
                                 slicefill_error *error);

/* A slice across `axis` has the in-plane axes u and v: the two others, in rising order. */
static inline int sf_u_axis(int axis) {
    return axis == 0 ? 1 : 0;
}
static inline int sf_v_axis(int axis) {
    return axis == 2 ? 1 : 2;
}

/* The same voxels, indexed (u, v, slice). */
slicefill_volume sf_volume_across(const slicefill_volume *volume, int axis);

static inline char *sf_voxel(const slicefill_volume *volume, int64_t i, int64_t j, int64_t k) {
    return (char *)volume->data + i * volume->stride[0] + j * volume->stride[1] +
           k * volume->stride[2];
}

static inline double sf_volume_voxels(const slicefill_volume *volume) {
    return (double)(volume->size[0] * volume->size[1] * volume->size[2]);
}

/* Reads `count` voxels along the first axis, from (i, j, k). */
void sf_volume_read_row(const slicefill_volume *volume, int i, int j, int k, int count,
                        float *values);

/* Copies `count` voxels of `voxel` bytes each. The strides are in bytes. */
void sf_voxels_copy(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                    size_t voxel, int count);

/* Writes `count` voxels, `stride` bytes apart. */
void sf_label_write(void *voxel, slicefill_type type, int64_t stride, int count, int64_t label);

#endif

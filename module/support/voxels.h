/* Voxels of any type, as doubles. */
#ifndef VOXELS_H
#define VOXELS_H

#include "support/failure.h"

#include <slicefill.h>

#define FOR_EACH_TYPE(X)                                                                           \
    X(UINT8, uint8_t)                                                                              \
    X(INT8, int8_t)                                                                                \
    X(UINT16, uint16_t)                                                                            \
    X(INT16, int16_t)                                                                              \
    X(UINT32, uint32_t)                                                                            \
    X(INT32, int32_t) X(UINT64, uint64_t) X(INT64, int64_t) X(FLOAT32, float) X(FLOAT64, double)

/* Inclusive bounds; `low` is above `high` when it is empty. */
typedef struct {
    int low[3], high[3];
} voxel_box;

#define VOXEL_BOX_EMPTY ((voxel_box){{G_MAXINT, G_MAXINT, G_MAXINT}, {-1, -1, -1}})

/* Equal labels that follow each other along x. */
typedef struct {
    int64_t label;
    int start[3];
    int length;
} voxel_run;

/* Uninitialised memory for a volume, or NULL when there is too little. */
GBytes *voxels_allocate(size_t bytes, GError **error);
/* Pages of it that are never written take no memory. */
GBytes *voxels_allocate_zeros(size_t bytes, GError **error);
/* The same, for a volume that is read whole but stays mostly empty. It may exceed the memory. */
GBytes *voxels_allocate_sparse(size_t bytes, GError **error);

bool is_all_zero(const char *bytes, size_t count);

/* The program shares no GBytes that holds voxels, so it may write to them. */
static inline void *voxels_in(GBytes *bytes) {
    return (void *)g_bytes_get_data(bytes, NULL);
}

static inline char *voxel_at(const slicefill_volume *volume, const int at[3]) {
    return (char *)volume->data + at[0] * volume->stride[0] + at[1] * volume->stride[1] +
           at[2] * volume->stride[2];
}

static inline double voxel_value(const void *voxel, slicefill_type type) {
#define RETURN_VALUE(name, ctype)                                                                  \
    case SLICEFILL_##name:                                                                         \
        return (double)*(const ctype *)voxel;
    switch (type) { FOR_EACH_TYPE(RETURN_VALUE) }
    return 0;
}

/* Reads `count` voxels, `stride` bytes apart. */
void voxels_get(const void *first, slicefill_type type, int64_t stride, size_t count,
                double *values);

/* Writes `count` gapless voxels. The values must fit the type. */
void voxels_put(void *first, slicefill_type type, size_t count, const double *values);

/* Calls `visit` for each run of a label other than 0, in memory order. False if it passed over a
 * value that is no label. */
bool voxels_each_run(const slicefill_volume *labels, void (*visit)(void *user, voxel_run run),
                     void *user);

void voxel_box_join(voxel_box *box, voxel_box other);
void voxel_box_add(voxel_box *box, voxel_run run);

/* The box round one label, or round all for label 0. */
voxel_box voxels_find(const slicefill_volume *labels, int64_t label);

#endif

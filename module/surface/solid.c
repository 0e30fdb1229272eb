#include "surface/solid.h"

#include <math.h>

/* A cell is a cube of eight voxels. Bit n of its pattern is the corner (n & 1, n & 2, n & 4). */
enum { CORNERS = 8, PATTERNS = 256, NO_CORNER = -1 };

static int64_t corner_offset(const int64_t stride[3], int corner) {
    return (corner & 1) + (corner >> 1 & 1) * stride[1] + (corner >> 2) * stride[2];
}

static unsigned pattern_of(const uint8_t *cell, const int64_t stride[3]) {
    unsigned pattern = 0;
    for (int corner = 0; corner < CORNERS; corner++)
        pattern |= (unsigned)(cell[corner_offset(stride, corner)] != 0) << corner;
    return pattern;
}

static unsigned neighbours_of(int corner) {
    return 1U << (corner ^ 1) | 1U << (corner ^ 2) | 1U << (corner ^ 4);
}

static bool is_joined_by_faces(unsigned pattern) {
    unsigned reached = pattern & -pattern;
    for (int step = 0; step < CORNERS * CORNERS; step++)
        if (reached >> step % CORNERS & 1)
            reached |= neighbours_of(step % CORNERS) & pattern;
    return reached == pattern;
}

/* The empty corner with the most filled neighbours, unless the cell needs no bridge. */
static int bridge_for(unsigned pattern) {
    if (is_joined_by_faces(pattern) && is_joined_by_faces(~pattern % PATTERNS))
        return NO_CORNER;
    int best = NO_CORNER;
    for (int corner = 0, most = 0; corner < CORNERS; corner++) {
        const int count = __builtin_popcount(neighbours_of(corner) & pattern);
        if (!(pattern >> corner & 1) && count > most) {
            most = count;
            best = corner;
        }
    }
    return best;
}

/* Looks at the eight cells round each waiting voxel. A bridge then waits in its turn. */
static void add_bridges(GPtrArray *waiting, const int64_t stride[3], const int bridges[PATTERNS]) {
    while (waiting->len) {
        uint8_t *voxel = g_ptr_array_steal_index_fast(waiting, waiting->len - 1);
        for (int corner = 0; corner < CORNERS; corner++) {
            uint8_t *cell = voxel - corner_offset(stride, corner);
            const int bridge = bridges[pattern_of(cell, stride)];
            if (bridge == NO_CORNER)
                continue;
            cell[corner_offset(stride, bridge)] = SOLID_BRIDGE;
            g_ptr_array_add(waiting, cell + corner_offset(stride, bridge));
        }
    }
}

static uint8_t *start_of(const solid *shape, const voxel_run *run) {
    const int *at = run->start, *first = shape->first;
    return (uint8_t *)voxel_at(&shape->voxels,
                               (int[]){at[0] - first[0], at[1] - first[1], at[2] - first[2]});
}

bool solid_paint(solid *shape, const GArray *runs, GError **error) {
    const voxel_run *begin = (const voxel_run *)runs->data, *end = begin + runs->len;
    voxel_box box = VOXEL_BOX_EMPTY;
    for (const voxel_run *run = begin; run < end; run++)
        voxel_box_add(&box, *run);
    int64_t size[3];
    for (int axis = 0; axis < 3; axis++) {
        shape->first[axis] = box.low[axis] - 1;
        size[axis] = box.high[axis] - box.low[axis] + 3;
    }
    if (!(shape->bytes = voxels_allocate_zeros(size[0] * size[1] * size[2], error)))
        return false;
    shape->voxels =
        slicefill_volume_dense(voxels_in(shape->bytes), SLICEFILL_UINT8, size[0], size[1], size[2]);
    for (const voxel_run *run = begin; run < end; run++) {
        uint8_t *voxels = start_of(shape, run);
        for (int n = 0; n < run->length; n++)
            shape->labelled += !voxels[n];
        memset(voxels, SOLID_LABELLED, run->length);
    }
    return true;
}

void solid_bridge(solid *shape, const GArray *runs) {
    int bridges[PATTERNS];
    for (unsigned pattern = 0; pattern < PATTERNS; pattern++)
        bridges[pattern] = bridge_for(pattern);
    /* Whatever needs a bridge goes on along x until some run ends, so the ends lead to it all. */
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (guint n = 0; n < runs->len; n++) {
        const voxel_run *run = &g_array_index(runs, voxel_run, n);
        g_ptr_array_add(waiting, start_of(shape, run));
        g_ptr_array_add(waiting, start_of(shape, run) + run->length - 1);
        add_bridges(waiting, shape->voxels.stride, bridges);
    }
}

void solid_clear(solid *shape) {
    g_bytes_unref(shape->bytes);
}

voxel_face solid_face_at(const solid *shape, const float point[3]) {
    /* By a cell's filled corners: the volume that its triangles cut off, over their points. */
    static const float losses[CORNERS + 1] = {0, 5.0F / 48 / 3,  6.0F / 48 / 4,  1.0F / 48 / 5,
                                              0, -1.0F / 48 / 5, -6.0F / 48 / 4, -5.0F / 48 / 3,
                                              0};
    const int64_t *stride = shape->voxels.stride;
    int low[3], across = 0; /* the point lies between voxel `low` and the next one `across` */
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = (int)(point[axis] + 0.25F);
        across = point[axis] - (float)low[axis] > 0.25F ? axis : across;
    }
    const uint8_t *before = (const uint8_t *)voxel_at(&shape->voxels, low);
    const uint8_t *inside = *before ? before : before + stride[across];
    voxel_face face = {.axis = across, .outwards = *before ? 1 : -1};
    if (across == 0) /* a row's length is where it ends less where it starts */
        face.share = face.outwards * low[0];
    for (int corner = 0; corner < CORNERS; corner++)
        if (!(corner >> across & 1))
            face.loss += losses[__builtin_popcount(
                pattern_of(before - corner_offset(stride, corner), stride))];
    int faces = 0, thin_axes = 0;
    for (int axis = 0; axis < 3; axis++) {
        const int bare = !inside[stride[axis]] + !inside[-stride[axis]];
        faces += bare;
        thin_axes += bare == 2;
        face.is_narrow |= bare == 2 && axis != across;
    }
    face.is_of_thread = *inside == SOLID_LABELLED && thin_axes == 2 && faces == 4;
    if (*inside == SOLID_BRIDGE) {
        face.share -= 1.0 / faces;
        face.loss -= 1.0F / (float)faces;
    }
    return face;
}

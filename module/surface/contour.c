/* Marching cubes without its table. In a bridged solid, the surface crosses a cell in one polygon
 * and each side of it in one line, so the polygon is found by walking from side to side. Cells and
 * their patterns are those of solid.c. */
#include "surface/contour.h"

#include <math.h>

/* An edge of a cell is 3 times its higher corner, plus its axis. */
enum { PATTERNS = 256, EDGES = 24, MOST_SIDES = 6, LAST_CORNER = 7 };

typedef struct {
    int count, edges[MOST_SIDES]; /* anticlockwise from outside */
} polygon;

static int edge_between(int a, int b) {
    return 3 * (a | b) + (a ^ b) / 2;
}

/* Along an axis, from the cell's centre. */
static float middle_of(int edge, int axis) {
    return axis == edge % 3 ? 0 : (float)(edge / 3 >> axis & 1) - 0.5F;
}

/* Round each side of the cell, the line leads from where the solid starts to where it ends. */
static int link_edges(unsigned pattern, int next[EDGES]) {
    int any = -1;
    for (int side = 0; side < 6; side++) {
        const int axis = side / 2, is_high = side % 2, first = is_high << axis;
        const int u = 1 << (axis + 2 - is_high) % 3, v = 1 << (axis + 1 + is_high) % 3;
        const int corners[] = {first, first | u, first | u | v, first | v, first};
        int start = -1, end = -1;
        for (int n = 0; n < 4; n++) {
            const bool here = pattern >> corners[n] & 1, there = pattern >> corners[n + 1] & 1;
            if (here != there)
                *(there ? &start : &end) = edge_between(corners[n], corners[n + 1]);
        }
        if (start >= 0)
            next[any = start] = end;
    }
    return any;
}

static polygon walk_from(int edge, const int next[EDGES]) {
    polygon found = {0};
    do {
        found.edges[found.count++] = edge;
        edge = next[edge];
    } while (edge != found.edges[0] && found.count < MOST_SIDES);
    return found;
}

/* Six times the volume between its fan and the cell's centre. */
static float bulge_of(const polygon *own) {
    float sum = 0;
    for (int n = 2; n < own->count; n++)
        for (int u = 0; u < 3; u++) {
            const int a = own->edges[0], b = own->edges[n - 1], c = own->edges[n];
            const int v = (u + 1) % 3, w = (u + 2) % 3;
            sum += middle_of(a, u) *
                   (middle_of(b, v) * middle_of(c, w) - middle_of(b, w) * middle_of(c, v));
        }
    return fabsf(sum);
}

/* The fan that bulges least has the volume that solid_face_at counts on. */
static polygon polygon_of(unsigned pattern) {
    int next[EDGES] = {0};
    const int first = link_edges(pattern, next);
    const polygon any = first < 0 ? (polygon){0} : walk_from(first, next);
    polygon best = any;
    for (int n = 1; n < any.count; n++) {
        const polygon other = walk_from(any.edges[n], next);
        best = bulge_of(&other) < bulge_of(&best) ? other : best;
    }
    return best;
}

typedef struct {
    polygon polygons[PATTERNS];
    GArray *points, *triangles;
    int64_t width;
    int32_t (*numbers[2])[3]; /* of the points before each voxel, in the last slice and in this */
} marching;

static void add_triangle(marching *job, int32_t a, int32_t b, int32_t c) {
    g_array_append_vals(job->triangles, (int32_t[]){a, b, c}, 1);
}

/* `at` is the cell's last corner. Earlier cells have made the points of its other edges. */
static void add_cell(marching *job, unsigned pattern, const int at[3]) {
    const int64_t last = at[1] * job->width + at[0];
    for (int axis = 0; axis < 3; axis++) {
        if ((pattern >> LAST_CORNER & 1) == (pattern >> (LAST_CORNER - (1 << axis)) & 1))
            continue;
        float point[3] = {(float)at[0], (float)at[1], (float)at[2]};
        point[axis] -= 0.5F;
        job->numbers[at[2] % 2][last][axis] = (int32_t)job->points->len;
        g_array_append_vals(job->points, point, 1);
    }
    const polygon *own = &job->polygons[pattern];
    int32_t points[MOST_SIDES] = {0};
    for (int n = 0; n < own->count; n++) {
        const int back = LAST_CORNER - own->edges[n] / 3;
        const int64_t voxel = last - (back & 1) - (back >> 1 & 1) * job->width;
        points[n] = job->numbers[(at[2] - (back >> 2)) % 2][voxel][own->edges[n] % 3];
    }
    /* A fan would give a hexagon's first point so many neighbours that smoothing pinches threads.
     * So a hexagon is three corners round a triangle. */
    const bool is_hexagon = own->count == MOST_SIDES;
    for (int n = 2; n < own->count; n += 1 + is_hexagon)
        add_triangle(job, points[is_hexagon ? n - 2 : 0], points[n - 1], points[n]);
    if (is_hexagon) {
        add_triangle(job, points[4], points[5], points[0]);
        add_triangle(job, points[0], points[2], points[4]);
    }
}

/* For each x, the corners that lie there, as the even bits of a pattern. */
static void read_corners(const slicefill_volume *voxels, int y, int z, uint8_t *restrict corners) {
    const uint8_t *row = (const uint8_t *)voxel_at(voxels, (int[]){0, y - 1, z - 1});
    const int64_t width = voxels->size[0], down = voxels->stride[1], up = voxels->stride[2];
    for (int64_t x = 0; x < width; x++)
        corners[x] = (row[x] > 0) | (row[x + down] > 0) << 2 | (row[x + up] > 0) << 4 |
                     (row[x + down + up] > 0) << 6;
}

bool solid_contour(const solid *shape, triangle_mesh *mesh) {
    const int64_t *size = shape->voxels.size;
    g_autofree int32_t(*numbers)[3] = g_malloc0_n(2 * size[0] * size[1], sizeof *numbers);
    g_autofree uint8_t *corners = g_malloc0(size[0]);
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof *mesh->points);
    g_autoptr(GArray) triangles = g_array_new(FALSE, FALSE, sizeof *mesh->triangles);
    marching job = {.points = points, triangles, size[0], {numbers, numbers + size[0] * size[1]}};
    for (unsigned pattern = 0; pattern < PATTERNS; pattern++)
        job.polygons[pattern] = polygon_of(pattern);
    for (int z = 1; z < size[2]; z++)
        for (int y = 1; y < size[1]; y++) {
            read_corners(&shape->voxels, y, z, corners);
            for (int x = 1; x < size[0]; x++) {
                const unsigned pattern = corners[x - 1] | corners[x] << 1;
                if (pattern && pattern != PATTERNS - 1)
                    add_cell(&job, pattern, (int[]){x, y, z});
            }
            if (triangles->len > MOST_TRIANGLES)
                return false;
        }
    *mesh = (triangle_mesh){(int32_t)points->len, (int32_t)triangles->len,
                            .normals = g_malloc_n(points->len, sizeof *mesh->normals)};
    mesh->points = g_array_steal(points, NULL);
    mesh->triangles = g_array_steal(triangles, NULL);
    return true;
}

#include "surface/mesh.h"

#include <math.h>
#include <stdbool.h>

static void cross(const float a[3], const float b[3], float product[3]) {
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

void mesh_find_normals(triangle_mesh *mesh) {
    memset(mesh->normals, 0, mesh->point_count * sizeof *mesh->normals);
    for (int32_t n = 0; n < mesh->triangle_count; n++) {
        const int32_t *corners = mesh->triangles[n];
        const float *a = mesh->points[corners[0]], *b = mesh->points[corners[1]];
        const float *c = mesh->points[corners[2]];
        float twice_area[3];
        cross((float[]){b[0] - a[0], b[1] - a[1], b[2] - a[2]},
              (float[]){c[0] - a[0], c[1] - a[1], c[2] - a[2]}, twice_area);
        for (int corner = 0; corner < 3; corner++)
            for (int axis = 0; axis < 3; axis++)
                mesh->normals[corners[corner]][axis] += twice_area[axis] * (1.0F / 6);
    }
}

static bool is_mirror(const double affine[4][4]) {
    float rows[3][3], product[3];
    for (int n = 0; n < 9; n++)
        rows[n / 3][n % 3] = (float)affine[n / 3][n % 3];
    cross(rows[0], rows[1], product);
    return dot(product, rows[2]) < 0;
}

void mesh_place(triangle_mesh *mesh, const double affine[4][4]) {
    for (int32_t n = 0; n < mesh->point_count; n++) {
        float *point = mesh->points[n];
        const double x = point[0], y = point[1], z = point[2];
        for (int row = 0; row < 3; row++)
            point[row] = (float)(affine[row][0] * x + affine[row][1] * y + affine[row][2] * z +
                                 affine[row][3]);
    }
    for (int32_t n = is_mirror(affine) ? mesh->triangle_count : 0; n-- > 0;) {
        const int32_t first = mesh->triangles[n][0];
        mesh->triangles[n][0] = mesh->triangles[n][1];
        mesh->triangles[n][1] = first;
    }
    mesh_find_normals(mesh);
    for (int32_t n = 0; n < mesh->point_count; n++) {
        const float length = sqrtf(dot(mesh->normals[n], mesh->normals[n]));
        for (int axis = 0; axis < 3 && length > 0; axis++)
            mesh->normals[n][axis] /= length;
    }
}

void mesh_clear(triangle_mesh *mesh) {
    g_free(mesh->points);
    g_free(mesh->normals);
    g_free(mesh->triangles);
}

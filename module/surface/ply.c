#include "surface/ply.h"

#include "support/voxels.h"

#include <math.h>

enum { POINT_BYTES = 6 * sizeof(float) + 3, TRIANGLE_BYTES = 1 + 3 * sizeof(int32_t) };

static char *put_points(char *end, const mesh_part *part) {
    const uint8_t colour[] = {lround(255 * part->colour[0]), lround(255 * part->colour[1]),
                              lround(255 * part->colour[2])};
    for (int32_t n = 0; n < part->mesh.point_count; n++) {
        end = mempcpy(end, part->mesh.points[n], sizeof *part->mesh.points);
        end = mempcpy(end, part->mesh.normals[n], sizeof *part->mesh.normals);
        end = mempcpy(end, colour, sizeof colour);
    }
    return end;
}

static char *put_triangles(char *end, const triangle_mesh *mesh, int32_t earlier_points) {
    for (int32_t n = 0; n < mesh->triangle_count; n++) {
        *end++ = 3;
        for (int corner = 0; corner < 3; corner++)
            end = mempcpy(end, &(int32_t){earlier_points + mesh->triangles[n][corner]},
                          sizeof(int32_t));
    }
    return end;
}

GBytes *ply_encode(const mesh_part *const *parts, int count) {
    size_t points = 0, triangles = 0;
    for (int n = 0; n < count; n++) {
        points += parts[n]->mesh.point_count;
        triangles += parts[n]->mesh.triangle_count;
    }
    g_autofree char *header = g_strdup_printf(
        "ply\nformat binary_%s_endian 1.0\ncomment " SPACE_MARK "\nelement vertex %zu\n"
        "property float x\nproperty float y\nproperty float z\n"
        "property float nx\nproperty float ny\nproperty float nz\n"
        "property uchar red\nproperty uchar green\nproperty uchar blue\n"
        "element face %zu\nproperty list uchar int vertex_indices\nend_header\n",
        G_BYTE_ORDER == G_BIG_ENDIAN ? "big" : "little", points, triangles);
    GBytes *bytes =
        voxels_allocate(strlen(header) + points * POINT_BYTES + triangles * TRIANGLE_BYTES, NULL);
    if (!bytes)
        return NULL;
    char *end = mempcpy(voxels_in(bytes), header, strlen(header));
    for (int n = 0; n < count; n++)
        end = put_points(end, parts[n]);
    for (int32_t n = 0, earlier = 0; n < count; earlier += parts[n++]->mesh.point_count)
        end = put_triangles(end, &parts[n]->mesh, earlier);
    return bytes;
}

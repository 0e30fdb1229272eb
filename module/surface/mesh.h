/* A closed surface of triangles, whose corners run anticlockwise when seen from outside. */
#ifndef MESH_H
#define MESH_H

#include <glib.h>
#include <stdint.h>

enum { MOST_TRIANGLES = INT32_MAX / 3 };

/* For a file's header. 3D Slicer looks for the second word. */
#define SPACE_MARK "slicefill SPACE=LPS"

typedef struct {
    int32_t point_count, triangle_count;
    float (*points)[3];
    float (*normals)[3];
    int32_t (*triangles)[3];
} triangle_mesh;

typedef struct {
    triangle_mesh mesh; /* in LPS millimetres */
    int64_t label;
    char *name;
    double colour[3]; /* sRGB, 0 to 1 */
} mesh_part;

/* The bytes of one file that holds all the parts; NULL if memory ran out. */
typedef GBytes *mesh_encoder(const mesh_part *const *parts, int count);

static inline float dot(const float a[3], const float b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* Sets each normal to how fast the enclosed volume grows as its point moves. That is an outward
 * vector, as long as the point's share of the area. */
void mesh_find_normals(triangle_mesh *mesh);

/* Moves the points by an affine map, keeps the outside outside, and gives the normals length 1. */
void mesh_place(triangle_mesh *mesh, const double affine[4][4]);

void mesh_clear(triangle_mesh *mesh);

#endif

/* The surface of each structure of a label map. */
#ifndef SURFACES_H
#define SURFACES_H

#include "files/volume_file.h"
#include "surface/mesh.h"

typedef struct {
    mesh_part part; /* without triangles for a name that has no voxels */
    int frame;
    char *description; /* as volume_describe_label gives it */
    char *file_name;   /* what stands for NAME_MARK; no two are the same */
    double millilitres;
    int64_t pieces; /* of voxels that are joined by faces, edges or corners */
} surface;

/* An array of `surface`, for the labels that the words mean (fill/choice.h). */
GArray *surfaces_make(const volume_file *labels, const GPtrArray *words, int threads,
                      GError **error);

/* "12.3 mL", and "12.3 mL in 4 pieces". Free them with g_free. */
char *describe_millilitres(double millilitres);
char *surface_describe_amount(const surface *made);

#endif

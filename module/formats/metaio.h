/* The C face of ITK's MetaIO, which is C++. */
#ifndef METAIO_H
#define METAIO_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { METAIO_DIMENSIONS = 10 };

typedef struct {
    int dimensions, channels;
    int64_t size[METAIO_DIMENSIONS];
    double step[3][3], origin[3]; /* mm in LPS; step[axis] leads to the next voxel */
    char type[64];                /* such as MET_UCHAR */
    char voxel_file[512];
    bool is_binary, is_compressed, is_swapped;
    int64_t header_bytes; /* of this file */
    int64_t skip_bytes;   /* of the voxel file; -1 puts the voxels at its end */
} metaio_fields;

/* Reads the header alone. Not for two threads at once. */
bool metaio_read_fields(const char *path, metaio_fields *fields);

#ifdef __cplusplus
}
#endif
#endif

/* Reads a safetensors file: an 8-byte length, a JSON header of that length, then the tensors.
 * Failures are SLICEFILL_BAD_MODEL, with a cause that leaves the caller to name the file. */
#ifndef SF_SAFETENSORS_H
#define SF_SAFETENSORS_H

#include "slicefill.h"

#include <jansson.h>
#include <stdio.h>

typedef struct {
    json_t *header;
    FILE *stream;
    long data_start, data_size; /* of all that follows the header, in bytes */
    size_t values_read;
} sf_safetensors;

/* Close `file` whether or not this succeeds. */
slicefill_status sf_safetensors_open(const char *path, sf_safetensors *file,
                                     slicefill_error *error);
void sf_safetensors_close(sf_safetensors *file);

/* NULL if the file has no such text. */
const char *sf_safetensors_metadata(const sf_safetensors *file, const char *key);

/* Reads an F32 or F16 tensor of finite values that has `rank` axes, and sets its `shape`.
 * The caller frees `*values`, whether or not this succeeds. */
slicefill_status sf_safetensors_read(sf_safetensors *file, const char *name, size_t rank,
                                     int *shape, float **values, slicefill_error *error);

#endif

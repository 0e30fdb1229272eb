/* NRRD in bzip2, which ITK's NrrdIO was built without. */
#ifndef BZIP2_H
#define BZIP2_H

#include "support/failure.h"

#include <stdio.h>

/* Sets `*plain` to a nameless copy of the file, with raw voxels; or to NULL if the file
 * is not in bzip2, or keeps its voxels elsewhere. */
bool bzip2_unpack_nrrd(const char *path, FILE **plain, GError **error);

#endif

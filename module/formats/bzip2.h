/* NRRD in bzip2, which ITK's NrrdIO was built without. */
#ifndef BZIP2_H
#define BZIP2_H

#include "support/failure.h"

/* Sets `*plain` to a descriptor of the same file in memory, with raw voxels; or to -1 if the file
 * is not in bzip2, or keeps its voxels elsewhere. */
bool bzip2_unpack_nrrd(const char *path, int *plain, GError **error);

#endif

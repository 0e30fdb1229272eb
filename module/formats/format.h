/* The file formats, and what they share. A new one is one file and its rows in files/volume_file.c.
 */
#ifndef FORMAT_H
#define FORMAT_H

#include "storage/payload.h"
#include "support/text.h"
#include "volume/volume.h"

extern const file_format nifti_format, nrrd_format, metaimage_format, dicom_format;
/* These have no `write`. */
extern const file_format gipl_format, mgh_format;

#define IS_IN_COLOUR "is a colour image; it must have one grey value or label in each voxel"

bool has_dicom_mark(const char *path);

/* What a header and its file of voxels have in common in their names. Free it with g_free. */
char *detached_stem(const char *header_path);

/* A whole file, through gzip if it has that mark. Fails if it holds less than `least` bytes. */
GBytes *read_unpacked(const char *path, size_t least, GError **error);

bool refuse_components(int64_t count, GError **error);

/* Takes the size and the frames from a header's dimensions, the fastest first. */
bool volume_set_shape(volume_file *volume, int dimensions, const int64_t *sizes, GError **error);

/* Looks a format's type code up in its table, which slicefill_type indexes. */
bool volume_set_type(volume_file *volume, const int codes[SLICEFILL_FLOAT64 + 1], int code,
                     GError **error);

/* How many times denser the generated slices have made their axis since it was read. */
int volume_denser_by(const volume_file *volume, int64_t size_as_read);

/* Takes the voxels from byte `start` of a payload, once the shape and type are set. */
bool volume_set_voxels(volume_file *volume, GBytes *plain, size_t start, bool is_swapped,
                       GError **error);

#endif

/* What a file format implements. A new one is one file and its rows in volume_file.c. */
#ifndef FORMAT_H
#define FORMAT_H

#include "files/payload.h"
#include "files/volume_file.h"

typedef struct file_format {
    /* Sets the grid, type, frames, voxels and header. Messages leave out the path. */
    bool (*read)(volume_file *volume, GError **error);
    /* The volume's header is this format's only if its `format` is. */
    bool (*write)(const volume_file *volume, const char *path, output_set *outputs, GError **error);
    void (*free_header)(void *header);
} file_format;

extern const file_format nifti_format, nrrd_format, metaimage_format, dicom_format;
/* These have no `write`. */
extern const file_format gipl_format, mgh_format;

bool has_dicom_mark(const char *path);

/* In any letter case. */
bool has_ending(const char *path, const char *ending);

/* A whole file, through gzip if it has that mark. Fails if it holds less than `least` bytes. */
GBytes *read_unpacked(const char *path, size_t least, GError **error);

/* Takes the size and the frames from a header's dimensions, the fastest first. */
bool volume_set_shape(volume_file *volume, int dimensions, const int64_t *sizes, GError **error);

/* Looks a format's type code up in its table, which slicefill_type indexes. */
bool volume_set_type(volume_file *volume, const int codes[SLICEFILL_FLOAT64 + 1], int code,
                     GError **error);

/* How many times denser the generated slices have made their axis since it was read. */
int volume_denser_by(const volume_file *volume, int64_t size_as_read);

size_t volume_byte_count(const volume_file *volume);

/* Takes the voxels from byte `start` of a payload, once the shape and type are set. */
bool volume_set_voxels(volume_file *volume, GBytes *plain, size_t start, bool is_swapped,
                       GError **error);

#endif

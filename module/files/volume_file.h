/* Reads and writes a volume in the format that its name asks for. */
#ifndef VOLUME_FILE_H
#define VOLUME_FILE_H

#include "volume/volume.h"

/* The format follows the name's ending. Error messages start with the path. */
volume_file *volume_read(const char *path, volume_role role, GError **error);
/* The same for one from volume_new, whose `scan` or `labels_path` may have been set. */
bool volume_load(volume_file *volume, GError **error);

bool is_dicom(const char *path);

/* Zero bytes on the grid of `like`, to be written to `path`. NULL if they could not be. */
volume_file *volume_new_bytes(const volume_file *like, const char *path, GError **error);

/* Whether an output is to be a folder, as that of a DICOM series is. */
bool is_folder_name(const char *path);

/* Fails now if volume_write would refuse that name. */
bool volume_check_writable(const volume_file *volume, const char *path, GError **error);

/* True if the labels have names that the format of `path` cannot hold. */
bool volume_loses_names(const volume_file *volume, const char *path);

/* Moves the volume to a grid that the format of `path` can hold, if its own is not, with a warning.
 * It then loses its record. volume_write does this to a copy. */
bool volume_fit_to_format(volume_file *volume, const char *path, GError **error);

/* Also writes its record beside it. */
bool volume_write(const volume_file *volume, const char *path, output_set *outputs, GError **error);

/* Keeps the volume's files from being replaced. NULL is ignored. */
void volume_protect(const volume_file *volume, output_set *outputs);

/* The name less its folder and the format's ending; NULL if it is no volume's. Free with g_free. */
char *volume_stem(const char *path);

#endif

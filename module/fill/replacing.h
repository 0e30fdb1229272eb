/* Keeps a fill from overwriting someone's work. It goes by content, never by times. */
#ifndef REPLACING_H
#define REPLACING_H

#include "volume/volume.h"

/* volume_write for labels that have just been filled. It notes in their record where they come
 * from, and fails, unless `is_forced`, if a file that it would replace holds drawn or corrected
 * voxels that would be lost. `refill_path` is what the refill started from, or NULL. */
bool replacing_write(const volume_file *labels, const char *output_path, const char *refill_path,
                     bool is_forced, output_set *outputs, GError **error);

#endif

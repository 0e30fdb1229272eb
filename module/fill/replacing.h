/* Keeps a fill from overwriting someone's work. It goes by content, never by times. */
#ifndef REPLACING_H
#define REPLACING_H

#include "volume/volume.h"

/* Call it between filling `labels` and writing them to `output_path`. It notes in their record
 * where they come from, and then fails, unless `is_forced`, if the file there holds drawn or
 * corrected voxels that would be lost. `refill_path` is what the refill started from, or NULL. */
bool replacing_check(const volume_file *labels, const char *output_path, const char *refill_path,
                     bool is_forced, GError **error);

#endif

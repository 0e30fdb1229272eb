/* What was done to a label since its fill, as the `edits` of a report (docs/record.md). */
#ifndef SF_EDIT_REPORT_H
#define SF_EDIT_REPORT_H

#include "record/follow.h"

/* `entry` is read only if it was followed. NULL when memory runs out. */
json_t *sf_edit_report(sf_arena *arena, sf_following following, const sf_entry *entry);

/* The axis that such a report counts slices across. */
int sf_edited_axis(const sf_entry *entry);

/* The slices across that axis that hold a voxel of `set`, and none of `unless`, as marks of
 * SF_NOTE_LISTED in a copy of the notes. */
sf_notes sf_slices_holding(sf_arena *arena, const sf_entry *entry, sf_voxel_set set,
                           sf_voxel_set unless);

#endif

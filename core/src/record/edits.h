/* Finds what was done to a label since its entry was made (docs/record.md). */
#ifndef SF_EDITS_H
#define SF_EDITS_H

#include "record/entry.h"

/* Makes the entry that of the label as it is `now`: what was edited is drawn, and the slices are
 * marked. Returns false if every slice has changed. */
bool sf_edits_find(sf_arena *arena, sf_entry *entry, sf_voxel_set now, bool may_be_noisy);

/* Marks a slice as changed, and as corrected or cleared unless it was a drawn one. */
void sf_edits_mark_slice(sf_note *note, bool is_empty);

/* Takes the generated voxels of one slice for corrected ones. */
void sf_edits_settle_slice(sf_arena *arena, sf_entry *entry, int slice);

/* The settled regions that hold no voxel. */
sf_voxel_set sf_edits_erased(sf_arena *arena, const sf_entry *entry);

/* Lets erased regions and cleared slices be generated again. */
void sf_edits_forget_erasures(sf_arena *arena, sf_entry *entry);

/* Those of a new fill's voxels that would undo a correction or an erasure. */
sf_voxel_set sf_edits_overruled(sf_arena *arena, const sf_entry *entry, sf_voxel_set generated);

#endif

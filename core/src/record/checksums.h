/* Checksums of voxels, and the entries of the first release, which knew a slice by nothing else. */
#ifndef SF_CHECKSUMS_H
#define SF_CHECKSUMS_H

#include "record/entry.h"

/* The same whatever the label's value and the axis that its runs follow; 0 for no voxel. */
uint64_t sf_label_checksum(sf_arena *arena, const sf_label_runs *label);

/* Folds a value into a hash. */
static inline uint64_t sf_hash(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15u;
    return hash ^ hash >> 32;
}

typedef struct {
    int changed;
    bool are_all_changed; /* of those that held the label, and they include drawn ones */
} sf_slice_changes;

/* Works the entry's sets out from `now`, the label's voxels moved back to the entry's grid: a
 * generated slice is still so if its checksum matches. Flags the others that have changed, across
 * `*axis`, in `*changed`. */
sf_slice_changes sf_checksums_compare(sf_arena *arena, const json_t *json,
                                      const sf_voxel_grid *grid, sf_voxel_set now, sf_entry *entry,
                                      int *axis, bool **changed);

#endif

/* The options of a fill, as its record keeps them. */
#ifndef SF_RECORD_OPTIONS_H
#define SF_RECORD_OPTIONS_H

#include "record/record.h"

/* Both are false when memory runs out. `earlier` is the record that the fill starts from. */
bool sf_note_planning_options(slicefill_record *record, const slicefill_record *earlier,
                              const slicefill_options *options);
bool sf_note_filling_options(slicefill_record *record, int layer, const char *method,
                             const slicefill_options *options);

/* Hashes of what shapes a gap's result, beside its contours and its neighbours. */
uint64_t sf_planning_conditions(const slicefill_options *options);
uint64_t sf_filling_conditions(uint64_t planning, const char *method,
                               const slicefill_options *options);

/* Of a sample of its rows, whatever its voxel type; 0 for no scan. */
uint64_t sf_scan_checksum(const slicefill_volume *scan);

#endif

/* Asks the scan whether what a section holds goes on through other slices. */
#ifndef SF_SCAN_EVIDENCE_H
#define SF_SCAN_EVIDENCE_H

#include "plan/sections.h"

/* Intensities are measured against the noise in the contour, or against its contrast with the
 * tissue around it, so any kind of scan will do. All zeros for a scan that is blank there. */
typedef struct {
    float is_given, contrast, change_between_ends;
    float worst_departure, mean_departure; /* of the inside, from what it is at the two ends */
    float worst_loss, mean_loss;           /* 1 where it has become like the outside */
    float least_contrast_kept, mean_contrast_kept;
    float worst_unevenness;
} sf_scan_evidence;

/* Carries the smaller section in a straight line to the other. */
sf_scan_evidence sf_scan_between(sf_arena *arena, const slicefill_volume *scan,
                                 const sf_sections *cut, const sf_section *low,
                                 const sf_section *high);

/* Compares the section's own slice with another, at the same place. */
sf_scan_evidence sf_scan_beyond(sf_arena *arena, const slicefill_volume *scan,
                                const sf_sections *cut, const sf_section *section, int slice);

#endif

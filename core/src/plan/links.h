/* Pairs of sections that may be successive contours of one part. This finds them; judge.h decides.
 */
#ifndef SF_LINKS_H
#define SF_LINKS_H

#include "plan/section_map.h"

/* A link's low end looks up across it, and its high end down. */
enum { SF_UP, SF_DOWN };

typedef struct {
    int ends[2]; /* sections: the low one and the high one */
    int step;    /* slices from one to the other */
    int64_t overlap;
    float affinity; /* 0 to 1.5: how alike and near they are */
    /* For each end, on the slices between: its best affinity, and the most of it that is covered.
     */
    float nearer[2], covered[2];

    /* Set by sf_judge. */
    float logit; /* of the odds that it is right */
    bool is_taken, scan_objects;
} sf_link;

typedef struct {
    sf_sections cut;
    sf_section_map map;
    float pixel[2], slice_spacing; /* in units of the pixel's shorter side */
    float unit_mm;
    const double *slice_places; /* see places.h */
    sf_link *links;             /* by rising step */
    int count;
    int *likeliest[2]; /* by direction and section: its link of most affinity, or -1 */
} sf_links;

/* `is_solid` says that the label is mostly finished, so that its specks are not contours. */
sf_links *sf_links_find(sf_arena *arena, sf_sections given, const double spacing[3], bool is_solid);

static inline const sf_section *sf_link_end(const sf_links *found, const sf_link *link, int side) {
    return &found->cut.sections[link->ends[side]];
}

/* Of a disc with the section's area, in the unit of `pixel`. */
static inline float sf_section_radius(const sf_links *found, const sf_section *section) {
    return sqrtf((float)section->area * found->pixel[0] * found->pixel[1] / (float)M_PI);
}

/* Its two ends are the same pixels on adjacent slices, as those of a thick stroke are. */
static inline bool sf_link_repeats(const sf_links *found, const sf_link *link) {
    return link->step == 1 && link->overlap == sf_link_end(found, link, 0)->area &&
           link->overlap == sf_link_end(found, link, 1)->area;
}

#endif

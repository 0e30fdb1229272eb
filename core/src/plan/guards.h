/* What holds whatever the fitted rule says, since it has seen too few such drawings to be sure. */
#ifndef SF_GUARDS_H
#define SF_GUARDS_H

#include "plan/link_evidence.h"

/* Of two successive steps between drawn slices. */
static inline bool sf_is_in_beat(int neighbour, int step) {
    return neighbour > 1 && neighbour <= step + 1 && step <= neighbour + 1;
}

bool sf_has_thick_end(const sf_habits *habits, const sf_link *link);

/* Both ends have shrunk to less than that share. */
bool sf_both_taper(const sf_habits *habits, const sf_link *link, float share);

/* Both its ends lie over something on the way that is too large to be a dab of the brush, or
 * around or within one like themselves, as a thin wall does that moves by more than its width. */
bool sf_passes_own_contour(const sf_link *link);

/* Two lone contours that lie over each other, a usual step apart, with nothing between; or two like
 * ones with only other parts between. Most links are such, and the rule need not be asked. */
bool sf_is_plain(const sf_habits *habits, const sf_link *link);

/* Only chance could line them up: two specks with drawn slices between them, or two contours that
 * lie far to one side across a leap, or at all across more than a leap. */
bool sf_is_far_fetched(const sf_habits *habits, const sf_link *link, const sf_evidence *evidence);

/* What to add to the rule's logit, which from the shapes alone is `fitted`. */
float sf_head_start(const sf_habits *habits, const sf_link *link, const sf_evidence *evidence,
                    float fitted);

#endif

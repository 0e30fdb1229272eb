/* The order in which a core, dilated inside a shape, takes in the rest of it. */
#ifndef SF_GROWTH_H
#define SF_GROWTH_H

#include "shapes/plane.h"

/* The turn of a lobe's last pixel. */
enum { SF_LAST_TURN = 4096 };

typedef struct {
    sf_box box;
    int16_t *turns;
} sf_growth;

/* `lobes` is the shape less its `core`. Both have the same box, with an empty border. A lobe
 * pixel's turn is the share of its lobe that is reached before it; other pixels' turns are not set.
 */
sf_growth sf_growth_find(sf_arena *arena, sf_mask core, sf_mask lobes, const float pixel[2]);

#endif

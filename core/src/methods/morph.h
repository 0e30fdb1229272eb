/* How each group of regions changes across a gap: `smooth`'s answer, and where `deep` starts. */
#ifndef SF_MORPH_H
#define SF_MORPH_H

#include "methods/method.h"
#include "shapes/matching.h"

typedef struct {
    const sf_job *job;
    sf_matching matching;
    sf_field outer[2]; /* distance maps of the job's `before` and `after`, if it has them */
} sf_gap_shapes;

/* One group's distance maps, with the high side moved back by `shift` onto the low one. */
typedef struct {
    sf_field ends[2];
    sf_field slopes[2]; /* at the two ends, per whole gap */
    int shift[2];
    float half_width[2]; /* of a thin wall or line; otherwise 0 */
    int only_side;       /* of a group that appears or vanishes; otherwise -1 */
    bool rigid;          /* both sides have exactly the same shape */
    bool pen_line;       /* both sides are long lines or outlines, a pixel or two wide */
    float depth;         /* of that side's deepest pixel */
} sf_morph;

/* `margin` is how far, in pixels along u and v, scores are wanted around the regions. */
sf_gap_shapes sf_gap_shapes_create(const sf_job *job, const int margin[2]);
sf_morph sf_morph_create(const sf_gap_shapes *shapes, int group, const int margin[2]);

/* Scores for one hidden slice, in the job's scratch memory. */
sf_field sf_morph_at(const sf_job *job, const sf_morph *morph, int slice);

#endif

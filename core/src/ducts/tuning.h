/* The sizes, in mm, and the thresholds that steer the search for the liver and its trees. */
#ifndef SF_TUNING_H
#define SF_TUNING_H

/* Finding the liver. */
#define SF_LIVER_OPENING 4.5f   /* radius; cuts the links to heart, stomach and muscle */
#define SF_LIVER_MOST_HOLE 2000 /* mm2, in a slice */
#define SF_LIVER_LEAST 10e3     /* mm3 after that cut; anything smaller is no liver */
#define SF_LIVER_USUAL_LEAST 600e3
#define SF_LIVER_USUAL_MOST 4000e3
#define SF_LIVER_MOST_DOUBT 0.12 /* of its volume, on which the mirror images may disagree */
#define SF_LIVER_CLEAR_LOGIT 1.0f
#define SF_LIVER_DARKEST (-50) /* HU; even a very fatty one has more */
#define SF_LIVER_BRIGHTEST 300

/* Widening it, whether found or given. For vessels, either would take in the vena cava. */
#define SF_DUCT_CLOSING 12.0f /* radius; takes in the hilum */
#define SF_DUCT_MARGIN 2.0f
#define SF_VESSEL_MOST_HOLE 450 /* mm2; a scan's first and last slices cut them open */

/* Segmenting. */
#define SF_FINEST_PIXEL 0.55
#define SF_COARSEST_PIXEL 1.1
#define SF_MOST_OBLONG_PIXEL 1.25 /* its length over its width */
#define SF_RESAMPLED_PIXEL 0.75
#define SF_WIDE_DUCT_PIXEL 1.8
#define SF_WIDE_LEAST_LOGIT 0.0f
#define SF_WIDE_RADIUS 3.5f
#define SF_WIDE_REGROWTH 6.0f
#define SF_SAC_RADIUS 10.5f
#define SF_SAC_REGROWTH 32.0f    /* takes in its tapering ends */
#define SF_DARKEST_BILE (-20.0f) /* HU */
#define SF_BRIGHTEST_BILE 40.0f
#define SF_CONTEXT_MARGIN 8.0f /* that the networks see around the widened liver */
#define SF_DUCT_LEAST_LOGIT 0.0f
#define SF_VESSEL_LEAST_LOGIT 0.0f

/* Joining the pieces. Each mm of a bridge costs its logit's shortfall, plus the toll. */
#define SF_BRIDGE_MOST_SHORTFALL 4.0f
#define SF_BRIDGE_TOLL 0.5f
#define SF_BRIDGE_MOST_COST 30.0f
#define SF_SPECK 50.0       /* mm3; smaller pieces that no bridge has reached are dropped */
#define SF_BLUNT_DEPTH 1.4f /* from which an end is taken to be stopped, and not to fade */
#define SF_AHEAD_COSINE 0.87f
#define SF_LONGEST_GAP 20.0f
#define SF_THIN_DEPTH 1.0f        /* below which a point is no part of a stump */
#define SF_SHORT_STUMP 10.0f      /* ends before most forks */
#define SF_LONG_STUMP 20.0f       /* shows which way a wide duct runs */
#define SF_LEAST_ELONGATION 1.0   /* a stump's variance along its axis, over that across it */
#define SF_FACING_COSINE 0.94     /* between its axis and the way to the other stump */
#define SF_LEAST_STUMP_SHARE 0.25 /* of the other stump's volume */
#define SF_SHORTEST_DUCT 16.0f    /* of centreline in a piece, where the logit is sure */
#define SF_SURE_LOGIT 1.2f

/* The centreline. A voxel needs no branch if it is within SCALE * depth + MARGIN of one. */
#define SF_COVER_SCALE 1.4f
#define SF_COVER_MARGIN 2.0f
#define SF_CAP_SCALE 1.8f
#define SF_SHORTEST_BRANCH 2.5f /* past its parent's wall */
#define SF_END_STRETCH 15.0f    /* over which ends are compared, to find the root */
#define SF_SMOOTHING_ROUNDS 4
#define SF_HEADING_STRETCH 6.0f
#define SF_DIAMETER_STRETCH 4.0f
#define SF_CUT_REACH 1.5f /* past an end, and past the margin */

/* Judging by the real slices. A loss is a share of the contrast that the duct has nearby. */
#define SF_CHECKED_STRETCH 2.5f
#define SF_BESIDE_NEAR 4.0f
#define SF_BESIDE_FAR 12.0f
#define SF_NOISE_GRAIN 2.5f  /* mm2 of a slice over which its noise is alike */
#define SF_LEAST_LOSS 0.45f  /* to close what the network left open */
#define SF_LEAST_ERRORS 4.0f /* standard errors, likewise */
#define SF_NECK_SHARE 0.25f  /* of the contrast that each mm of the duct has beside it */
#define SF_LEAST_NECK_ERRORS 1.5f
#define SF_LEAST_CONFIRMED_LOSS 0.2f /* to bear out what the network closed */
#define SF_LEAST_CONFIRMED_ERRORS 2.0f
#define SF_CLOSED_SHARE 0.5f     /* of a cross-section; if more is blocked, all is */
#define SF_THINNEST_JUDGED 2.5f  /* diameter; a gap in a thinner duct is only bridged */
#define SF_SHORTEST_SIDE 9.0f    /* of open duct, within SF_BESIDE_FAR of an interruption */
#define SF_LEAST_LIKENESS 0.5f   /* of those two sides' contrasts */
#define SF_STONE_CONTRAST 25.0f  /* HU over the liver */
#define SF_BRIGHTEST_VEIN 150.0f /* likewise */
#define SF_STONE_CORE 0.18f      /* the share of an obstruction that is clearly that dense */
#define SF_SMALLEST_STONE 8.0    /* mm3 */
#define SF_LARGEST_STONE 8000.0
#define SF_LEAST_WRAPPED 0.15f /* the share of a stone's surface that lumen touches */
#define SF_PLUG_SCALE 0.85f    /* of the lumen's width, so that a plug takes in no wall */

#endif

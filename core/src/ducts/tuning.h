/* The sizes, in mm, and the thresholds that steer the search for the liver and its tree. */
#ifndef SF_TUNING_H
#define SF_TUNING_H

/* Finding the liver. */
#define SF_SEARCH_PIXEL 2.0
#define SF_SEARCH_SLICE_SPACING 4.5
#define SF_LIVER_LEAST_LOGIT 0.0f
#define SF_LIVER_OPENING 5.0f   /* radius; cuts the bridges to heart, stomach and muscle */
#define SF_LIVER_MOST_HOLE 2000 /* mm2, in a slice */
#define SF_LIVER_LEAST 20e3     /* mm3; anything smaller is no liver */
#define SF_LIVER_USUAL_LEAST 600e3
#define SF_LIVER_USUAL_MOST 4000e3

/* Widening it, whether found or given. */
#define SF_DUCT_CLOSING 12.0f   /* radius; takes in the hilum */
#define SF_VESSEL_CLOSING 0.0f  /* more would take in the vena cava */
#define SF_VESSEL_MOST_HOLE 450 /* mm2; a scan's first and last slices cut them open */
#define SF_DUCT_MARGIN 2.0f
#define SF_VESSEL_MARGIN 0.0f

/* Segmenting. */
#define SF_CONTEXT_MARGIN 8.0f /* that the networks see around the widened liver */
#define SF_DUCT_LEAST_LOGIT 0.3f
#define SF_VESSEL_LEAST_LOGIT 0.2f

/* Joining the pieces. Each mm of a bridge costs its logit's shortfall, plus the toll. */
#define SF_BRIDGE_MOST_SHORTFALL 6.0f
#define SF_BRIDGE_TOLL 0.5f
#define SF_BRIDGE_MOST_COST 50.0f
#define SF_SPECK 50.0 /* mm3; smaller pieces that no bridge has reached are dropped */

#endif

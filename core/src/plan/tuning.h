/* The planner's constants. The rest of a verdict is fitted, or in guards.c (docs/planning.md). */
#ifndef SF_PLAN_TUNING_H
#define SF_PLAN_TUNING_H

enum {
    SF_MOST_SLICES_PASSED = 32, /* that hold the label, between two contours of one part */
    SF_SPECK_PIXELS = 16,       /* a smaller section may be a slip */
    SF_SPECK_SLICES_PASSED = 6,
    SF_LEAP_SLICES = 10, /* from which a gap between unlike contours is doubtful */
    SF_LONGEST_CORD_STEP = 32,
    SF_STEEPEST_LEAP = 1,      /* sideways, in lengths of the gap */
    SF_MOST_CORDS = 3,         /* on one slice */
    SF_LONGEST_PLAIN_STEP = 16 /* slices; longer ones may be those between scattered lesions */
};

/* A part was drawn on a slice that covers this share of its contour. */
#define SF_COVERED_SHARE 0.6f

/* What covers less than this of the contours around it may be one that was only begun. */
#define SF_DAB_SHARE 0.15f

/* Parts have slices of their own if this share of the links pass a slice of another. */
#define SF_OWN_SLICES_SHARE 0.3f

/* Past these odds, as a logit, the shapes decide a gap and the scan is not read. */
#define SF_SURE_LOGIT 5.0f

/* An end has tapered when it has less than this share of the contours behind it. */
#define SF_TAPERED_SHARE 0.7f

/* Added to the odds of a cord's leap, and taken from those between two tapered bodies. It is also
 * the least that the shapes give a regular step. */
#define SF_HEAD_START_LOGIT 3.0f

/* Of two equal discs about three diameters apart. */
#define SF_LEAST_AFFINITY 0.02f

/* A link that is refused at better odds than these is reported. */
#define SF_DOUBTFUL_LOGIT (-2.0f)

/* Findings. A part or a gap with less than this share of its label is not worth one. */
#define SF_NOTABLE_SHARE 0.1
#define SF_BLUNT_SHARE 0.6     /* of a part's largest contour, at its end */
#define SF_LARGE_END_SHARE 0.3 /* likewise, where extending has added nothing */
#define SF_LARGE_END_PIXELS 100
#define SF_PLAIN_CONTRAST 0.6f /* as sf_scan_evidence has it */
#define SF_GOES_ON_LOSS 0.2f   /* of that contrast, one slice past the end */
#define SF_LEAST_OVERLAP 0.3   /* of successive contours, as a share of the smaller */
#define SF_GREAT_DOUBT 0.3     /* the 1 - Dice that the network expects of a gap */

#endif

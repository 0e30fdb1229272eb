/* Something in a drawing, or in its fill, that a person should look at (docs/report.md). */
#ifndef SF_FINDING_H
#define SF_FINDING_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SF_FOUND_SLIP,
    SF_FOUND_PASSED_OVER, /* a contour too small for its part, which was filled around */
    SF_FOUND_DENT,        /* the same, but taken as drawn */
    SF_FOUND_LONE_CONTOUR,
    SF_FOUND_GAP_LEFT,
    SF_FOUND_DOUBTFUL_JOIN,
    SF_FOUND_LEAP,
    SF_FOUND_SPARSE,
    SF_FOUND_BLUNT_END,
    SF_FOUND_NOT_EXTENDED,
    SF_FOUND_OUT_OF_REACH,
    SF_FOUND_TILT,
    SF_FOUND_BLOCKED,
    SF_FOUND_EMPTY,
    SF_FOUND_MORE_PIECES,
    SF_FOUND_FEWER_PIECES,
    SF_FOUND_OPEN_WALL,
    SF_FOUND_DOUBT
} sf_finding_kind;

typedef struct {
    sf_finding_kind kind;
    float weight;          /* 0 to 1, for ranking */
    int axis, first, last; /* its slices */
    int at[3];
    double voxels; /* that it is about; 0 if that has no meaning */
    int64_t blocked_by;
} sf_finding;

typedef struct {
    sf_finding *items; /* free with free() */
    int count, capacity;
    bool is_incomplete; /* memory ran out */
} sf_findings;

void sf_findings_add(sf_findings *findings, sf_finding finding);

#endif

/* How right each structure comes out, against how many of its slices are drawn. */
#ifndef CURVES_H
#define CURVES_H

#include "evaluate/evaluation.h"

/* Means over the cases; NaN where there are none. */
typedef struct {
    int cases;
    double slices, drawn, dice, volume;
} curve_point;

typedef struct {
    const char *label_name;
    curve_point *points; /* by pace, and then by method */
} curve;

/* An array of curve, one for each label; empty unless the settings have curves. */
GArray *curves_of(const evaluation *results);

static inline const curve_point *curve_at(const curve *own, const evaluation_settings *settings,
                                          int pace, int method) {
    return &own->points[pace * settings->method_count + method];
}

/* A sentence on what the curves show. */
const char *curves_describe(const evaluation_settings *settings);

#endif

/* Outlines that enclose exactly a slice's pixels. */
#ifndef TRACING_H
#define TRACING_H

#include "dicom/outline.h"

typedef struct {
    bool is_xor; /* a hole has an outline of its own, and is not joined to the outer one */
    bool is_through_centres; /* of the outermost pixels; otherwise smooth, and round them */
    double lead[2];          /* pixels by which a smooth one is moved, as far as it stays exact */
} outline_style;

/* Arrays of outline_point. */
GPtrArray *outlines_trace(const GArray *pixels, outline_style style);

#endif

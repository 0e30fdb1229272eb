#ifndef FILL_PREVIEW_H
#define FILL_PREVIEW_H

#include "fill/review.h"

/* A PNG: the gravest finding and the most doubtful gap, slice by slice, and every structure. */
GBytes *fill_preview(const review *own);

#endif

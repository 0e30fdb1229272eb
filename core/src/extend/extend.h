/* Carries a part beyond its last contour, whichever method fills between them (docs/extend.md). */
#ifndef SF_EXTEND_H
#define SF_EXTEND_H

#include "methods/method.h"

/* Takes only jobs that have a tip. */
extern const sf_method sf_extend;

#endif

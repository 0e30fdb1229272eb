/* Pictures that set each method's fill of one gap beside the truth. */
#ifndef GALLERY_H
#define GALLERY_H

#include "evaluate/trial.h"

/* Draws what the settings ask for: the preview, and those gaps that are the worst so far. */
void gallery_add(evaluation *results, const trial *run);

#endif

#ifndef CHOSEN_STRUCTURES_H
#define CHOSEN_STRUCTURES_H

#include "volume/structures.h"

/* The structures that the words mean (fill/choice.h), or all of them for no words. */
GArray *chosen_structures(const volume_file *labels, const GPtrArray *words, GError **error);

#endif

/* Fills cases one by one, while the next is read and the last is written. */
#ifndef PIPELINE_H
#define PIPELINE_H

#include "batch/outcome.h"
#include "files/cases.h"
#include "program/fill_files.h"

/* Sets one outcome for each index in `chosen`. The arguments' output is a folder. A case that an
 * earlier run did, from the same files and with the same settings, is passed over. */
void pipeline_run(slicefill_context *context, const fill_arguments *arguments, const GArray *cases,
                  const GArray *chosen, outcome *outcomes);

#endif

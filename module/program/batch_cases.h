/* Takes each case of a batch from its files to its outputs. */
#ifndef BATCH_CASES_H
#define BATCH_CASES_H

#include "batch/outcome.h"
#include "files/cases.h"
#include "program/fill_files.h"

/* Sets one outcome for each index in `chosen`. The arguments' output is a folder. A case that an
 * earlier run did, from the same files and with the same settings, is passed over. */
void batch_fill_cases(slicefill_context *context, const fill_arguments *arguments, bool wants_pages,
                      const GArray *cases, const GArray *chosen, outcome *outcomes);

#endif

/* What became of each case of a batch. */
#ifndef OUTCOME_H
#define OUTCOME_H

#include "fill/filling.h"

#include <stdio.h>

typedef struct {
    const char *name;
    json_t *figures; /* NULL if it failed */
    GError *failure;
    bool is_resumed; /* an earlier run did it */
} outcome;

/* A fill's row of the summary. It is kept in the record, for a run that resumes. */
json_t *outcome_figures(json_t *report, const volume_file *labels);

/* Failures first, then the most doubtful. */
void outcomes_rank(outcome *outcomes, size_t count);

/* Free it with g_free. */
char *outcomes_csv(const outcome *outcomes, size_t count);

void outcomes_print(FILE *stream, const outcome *outcomes, size_t count);

#endif

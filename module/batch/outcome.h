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
    bool is_edited;  /* and someone has saved its output since */
} outcome;

/* A fill's row of the summary. It is kept in the receipt, for a run that resumes. `absent` is
 * a name among the options that the labels lack, or NULL. */
json_t *outcome_figures(json_t *report, const volume_file *labels, const char *absent);

/* Failures first, then by the gravest finding, then by doubt. */
void outcomes_rank(outcome *outcomes, size_t count);

/* Free it with g_free. */
char *outcomes_csv(const outcome *outcomes, size_t count);

/* The same rows as HTML, with a link to each case's own page in `folder`. */
GBytes *outcomes_page(const outcome *outcomes, size_t count, const char *folder);

void outcomes_print(FILE *stream, const outcome *outcomes, size_t count);

#endif

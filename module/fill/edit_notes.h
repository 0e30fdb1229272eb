/* What a refill made of the edits that it found, in sentences. */
#ifndef EDIT_NOTES_H
#define EDIT_NOTES_H

#include "fill/findings.h"

/* For one label's entry in a report; none unless it was refilled. */
GPtrArray *edit_notes(const json_t *label, const wording *words);

#endif

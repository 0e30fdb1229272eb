/* Correct and fill again, through the service. ITK-SNAP uploads nothing that lies beside a layer,
 * but it keeps a layer's tags. So a filled layer is tagged with its ticket, which has the record.
 */
#ifndef RESUBMISSION_H
#define RESUBMISSION_H

#include "itk_snap/ticket.h"
#include "itk_snap/workspace.h"

/* Tags the layer that the ticket filled, puts it first, and saves the workspace at `path`. */
bool resubmission_tag(ticket *job, workspace *project, const char *path, GError **error);

/* The labels that an earlier ticket made, if the workspace at `path` holds their correction; or
 * else NULL. The ticket's log says which. */
const char *resubmission_find_earlier(ticket *job, const GPtrArray *tickets, const char *path);

#endif
